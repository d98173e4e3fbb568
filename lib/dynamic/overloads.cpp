#include "dynamic/overloads.hpp"

#include <algorithm>

#include "diagnose/types.hpp"
#include "dynamic/elements.hpp"
#include "dynamic/numbers.hpp"
#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Compilers write `u32` for `int` too, so an integer has no sign here.
TypeRef type_declared(Scalar scalar, std::size_t size) {
    if (scalar == Scalar::unknown) return make_type({.size = size});
    if (scalar == Scalar::f16) return make_type({.size = size, .meaning = "__half"});
    return make_type({.size = size, .kind = is_floating(scalar) ? Kind::floating : Kind::integer});
}

bool can_write(const Type& type) {
    if (type.kind == Kind::pointer) return !type.pointee_const;
    return type.element
               ? can_write(*type.element)
               : std::ranges::any_of(type.members, [](const TypeMember& each) { return can_write(*each.type); });
}

/// How many pointers in a row can be followed from it.
std::size_t indirections(const Type& type) {
    if (type.kind == Kind::pointer) return 1 + (type.pointee ? indirections(*type.pointee) : 0);
    std::size_t most = type.element ? indirections(*type.element) : 0;
    for (const TypeMember& member : type.members) most = std::max(most, indirections(*member.type));
    return most;
}

/// `demangled` is the parameter's type in the kernel's name, or empty.
Formal formal_of(const Parameter& parameter, std::size_t place, std::string_view demangled) {
    Formal formal{.name = parameter.name.empty() ? fmt::format("argument {}", place + 1) : parameter.name,
                  .is_named = !parameter.name.empty(),
                  .spelling = std::string{demangled},
                  .type = parameter.type,
                  .pointer = {}};
    const auto any_pointer = [&] {
        return make_type({.size = sizeof(void*), .kind = Kind::pointer, .pointee_const = parameter.pointee_const});
    };
    if (!formal.type)
        formal.type = demangled.ends_with('*') ? any_pointer() : type_declared(parameter.scalar, parameter.size);

    const bool is_untold = !parameter.type && demangled.empty();
    if (formal.type->kind == Kind::pointer) formal.pointer = formal.type;
    if (is_untold && parameter.size == sizeof(void*) && parameter.scalar != Scalar::f64) formal.pointer = any_pointer();
    formal.writes = can_write(formal.pointer ? *formal.pointer : *formal.type);

    if (demangled.empty()) formal.spelling = declaration_of(*formal.type);
    if (constexpr std::string_view end = " const*"; demangled.ends_with(end) && !contains(demangled, "* const"))
        formal.spelling = fmt::format("const {}*", demangled.substr(0, demangled.size() - end.size()));
    return formal;
}

/// A cubin by itself tells only that some kernel of it uses dynamic shared memory, and then all are marked.
bool is_known_to_share(const KernelInfo& kernel, const Image& image) {
    const TypeNotes& from_ptx = image.data().record.types;
    if (const auto note = from_ptx.find(kernel.symbol); note != from_ptx.end()) return note->second.dynamic_shared;
    return kernel.dynamic_shared && (image.format() == Format::ptx || image.kernels().size() == 1);
}

std::vector<const KernelInfo*> kernels_meant(const Image& image, std::string_view name) {
    const std::vector<const Symbol*> matches = image.data().index().matches(name, Sought::kernel);
    const auto function = [](const Symbol* each) { return bare_name(each->name); };
    const auto is_another = [&](const Symbol* each) { return function(each) != function(matches.front()); };
    // The lookup explains a miss, and a name that several functions or several files have.
    if (matches.empty() || std::ranges::any_of(matches, is_another) ||
        std::ranges::adjacent_find(matches, {}, &Symbol::name) != matches.end())
        return {&image.kernel(name)};
    std::vector<const KernelInfo*> kernels;
    kernels.reserve(matches.size());
    for (const Symbol* const each : matches) kernels.push_back(static_cast<const KernelInfo*>(each));
    return kernels;
}

}  // namespace

std::string Overload::declaration() const {
    std::vector<std::string> parts;
    parts.reserve(formals.size());
    for (const Formal& each : formals) parts.push_back(each.is_named ? each.spelling + ' ' + each.name : each.spelling);
    return fmt::format("{}({})", without_parameters(kernel.name), join(parts, ", "));
}

Overload overload_of(const KernelInfo& kernel) {
    Overload overload{kernel, {}};
    std::vector<std::string_view> demangled = parameters_of(kernel.name);
    if (demangled.size() != kernel.params.size()) demangled.assign(kernel.params.size(), {});
    for (std::size_t i = 0; i < demangled.size(); ++i)
        overload.bytes += overload.formals.emplace_back(formal_of(kernel.params[i], i, demangled[i])).type->size;
    return overload;
}

std::vector<Overload> overloads_named(const Image& image, std::string_view name,
                                      const std::optional<std::string>& signature) {
    const HostSignature given = signature ? signature_spelled(*signature) : HostSignature{};
    const std::vector<const KernelInfo*> meant = kernels_meant(image, name);
    std::vector<Overload> overloads;
    for (const KernelInfo* const each : meant) {
        try {
            if (signature) check_signature(*each, given, image.name());
        } catch (const Error&) {
            if (each == meant.back() && overloads.empty()) throw;
            continue;
        }
        KernelInfo kernel = *each;
        for (std::size_t i = 0; i < given.size(); ++i) {
            if (!kernel.params[i].type) set_type(kernel.params[i], given[i].type);
        }
        overloads.emplace_back(overload_of(kernel)).needs_shared = is_known_to_share(kernel, image);
    }
    return overloads;
}

bool changes_only_arguments(const Overload& overload, const Image& image) {
    const auto is_state = [](const Variable& each) {
        const bool can_change = !each.read_only && each.space != Space::constant;
        return !each.internal && (can_change || indirections(*type_of(each)) > 0);
    };
    const auto leads_further = [](const Formal& each) { return indirections(*each.type) > 1; };
    // One with no output is there for something else, such as printf.
    return std::ranges::any_of(overload.formals, &Formal::writes) &&
           std::ranges::none_of(overload.formals, leads_further) && std::ranges::none_of(image.variables(), is_state);
}

TypeRef type_of(const Variable& variable) {
    if (variable.type && variable.type->size == variable.size) return variable.type;
    if (variable.scalar == Scalar::unknown) return type_declared(variable.scalar, variable.size);
    const std::size_t size = leading_number<std::size_t>(to_string(variable.scalar).substr(1)).value() / 8;
    const TypeRef scalar = type_declared(variable.scalar, size);
    return size == variable.size ? scalar : array_of(scalar, variable.size);
}

int conversions(const Type& type, NumberFacts number) noexcept {
    if (is_real(type) != number.is_real) return 4;
    return (type.size == number.size ? 0 : 1) + (type.size < number.size && type.size < 4 ? 1 : 0) +
           (type.kind == Kind::unsigned_integer ? 1 : 0);
}

std::vector<std::size_t> best_of(std::span<const std::optional<int>> conversions) {
    std::vector<std::size_t> best;
    for (std::size_t i = 0; i < conversions.size(); ++i) {
        if (!conversions[i] || (!best.empty() && conversions[i] > conversions[best.front()])) continue;
        if (!best.empty() && conversions[i] < conversions[best.front()]) best.clear();
        best.push_back(i);
    }
    return best;
}

}  // namespace cuload::detail
