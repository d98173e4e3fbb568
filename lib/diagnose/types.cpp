#include "diagnose/types.hpp"

#include <algorithm>

#include "diagnose/shape.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

std::string describe(const Parameter& parameter) {
    return parameter.scalar == Scalar::unknown ? counted(parameter.size, "byte")
                                               : std::string{to_string(parameter.scalar)};
}

constexpr std::string_view host_side = "the host type";

/// `difference` is how the shapes differ, which helps to explain a wrong size.
std::optional<std::string> size_difference(const Variable& variable, const HostVariable& host,
                                           const std::optional<std::string>& difference) {
    const std::string detail = difference ? "; " + *difference : "";
    if (host.unbounded && variable.size % host.size != 0)
        return fmt::format("its {} bytes are not a whole number of {}-byte elements{}", variable.size, host.size,
                           detail);
    if (host.unbounded || variable.size == host.size) return std::nullopt;
    return fmt::format("it is {} on the device, and the host type is {}{}", counted(variable.size, "byte"), host.size,
                       detail);
}

std::optional<std::string> element_difference(const Variable& variable, const Type& element) {
    if (!agrees(element.kind, element.size, variable.scalar))
        return fmt::format("it is .{} on the device", to_string(variable.scalar));
    if (auto difference = variable.type ? shape_difference(*variable.type, element, host_side) : std::nullopt)
        return difference;
    if (const Type* const own = variable.type ? &variable.type->innermost() : nullptr;
        own != nullptr && own->size != 0 && own->size != variable.size && own->size % element.size != 0 &&
        element.size % own->size != 0)
        return fmt::format("each of its elements is a {}, and the host type a {}", describe(*own), describe(element));
    return variable.layout && !variable.layout_inferred ? annotation_difference(*variable.layout, element)
                                                        : std::nullopt;
}

std::optional<std::string> signature_difference(const KernelInfo& kernel, const HostSignature& host) {
    if (host.size() != kernel.params.size()) {
        return fmt::format("it takes {}, not {}", counted(kernel.params.size(), "parameter"), host.size());
    }
    for (std::size_t i = 0; i < host.size(); ++i) {
        const Parameter& device = kernel.params[i];
        const auto& [name, type] = host[i];
        const auto which = [&] {
            return fmt::format("parameter {}{}", i + 1, device.name.empty() ? "" : " (" + device.name + ")");
        };
        if (device.size != type->size)
            return fmt::format("{} is {} on the device, but {} is {}", which(), counted(device.size, "byte"), name,
                               type->size);
        if (!agrees(type->kind, type->size, device.scalar))
            return fmt::format("{} is .{} on the device, but {} on the host", which(), to_string(device.scalar), name);
        if (const auto difference = device.type ? shape_difference(*device.type, *type, host_side) : std::nullopt)
            return fmt::format("{} cannot be given as {}: {}", which(), name, *difference);
    }
    return std::nullopt;
}

std::optional<std::string> import_difference(const Variable& declared, const Variable& owned) {
    // An array that is declared without a length takes any.
    if (declared.size != 0 && declared.size != owned.size) {
        return fmt::format("it is declared with {}, and the owner's {} has {}", counted(declared.size, "byte"),
                           excerpt(owned.name), owned.size);
    }
    const std::string differ = "the declaration and the owner's differ: ";
    if (declared.scalar != Scalar::unknown && owned.scalar != Scalar::unknown &&
        is_floating(declared.scalar) != is_floating(owned.scalar))
        return fmt::format("{}.{} against .{}", differ, to_string(declared.scalar), to_string(owned.scalar));
    if (const auto moved =
            declared.layout && owned.layout ? moved_member(*declared.layout, *owned.layout) : std::nullopt)
        return differ + *moved;
    if (!declared.type || !owned.type) return std::nullopt;
    const Type& element = declared.type->innermost();
    const Type& given = owned.type->innermost();
    if (element.size == 1 && element.kind != Kind::compound) return std::nullopt;  // bytes view anything
    if (const auto difference = shape_difference(element, given, "the owner's")) return differ + *difference;
    // Without a length, only the size of an element shows that a struct has grown.
    if (declared.size != 0 || strides_agree(element, given) || element.members.empty() || given.members.empty())
        return std::nullopt;
    return fmt::format("{}a {} against a {}", differ, describe(element), describe(given));
}

}  // namespace

bool is_inferred(const KernelInfo& kernel, std::size_t parameter) noexcept {
    return parameter < kernel.param_layouts_inferred.size() && kernel.param_layouts_inferred[parameter];
}

void check_variable_type(const Variable& variable, const HostVariable& host, std::string_view image_name) {
    const std::optional<std::string> difference =
        host.element ? element_difference(variable, *host.element) : std::nullopt;
    const std::optional<std::string> wrong_size = size_difference(variable, host, difference);
    if (!difference && !wrong_size) return;
    fail(Cause::type_mismatch,
         fmt::format("{}: {} cannot be used as {}: {}", image_name, excerpt(variable.name), host.name,
                     wrong_size ? *wrong_size : *difference),
         fmt::format(
             "declare the type once, in a header that host and device code both include{}; to reinterpret its bytes, "
             "look it up as std::byte[]",
             wrong_size
                 ? " (float4 and the like are aligned, which adds padding); for part of an array, use T[] and slice()"
                 : ""));
}

void check_import(const Variable& declared, const Variable& owned, std::string_view image_name) {
    const auto refuse = [&](Cause cause, std::string_view why, std::string hint) {
        fail(cause, fmt::format("{}: {} cannot be imported: {}", image_name, excerpt(declared.name), why),
             std::move(hint));
    };
    if (declared.space == Space::constant || owned.space == Space::constant) {
        refuse(Cause::invalid_argument,
               "a __constant__ variable lies in its own module's bank, which no other can read",
               "make it __device__ on both sides");
    }
    if (const std::optional<std::string> difference = import_difference(declared, owned)) {
        refuse(Cause::type_mismatch, *difference,
               "declare it once, in a header that the owner and the importer both include; to reinterpret its bytes, "
               "declare it as an array of unsigned char");
    }
}

std::string describe_signature(const KernelInfo& kernel) {
    std::vector<std::string> types;
    types.reserve(kernel.params.size());
    for (const Parameter& parameter : kernel.params) types.push_back(describe(parameter));
    const bool named = without_parameters(kernel.name).size() != kernel.name.size();
    return fmt::format("{}{}({})", excerpt(kernel.name), named ? ", that is " : "", join(types, ", "));
}

std::optional<std::string> hint_for_hidden_parameters(const KernelInfo& kernel, std::size_t given) {
    const bool generated = kernel.name == kernel.symbol && (kernel.required_block || kernel.max_block);
    if (!generated || given >= kernel.params.size() || kernel.params.size() - given > 2) return std::nullopt;
    const auto is_pointer = [](const Parameter& each) {
        return each.size == sizeof(void*) && each.scalar != Scalar::f64;
    };
    if (!std::ranges::all_of(std::span{kernel.params}.subspan(given), is_pointer)) return std::nullopt;
    return fmt::format(
        "Triton adds scratch pointers after the source's parameters, and leaves constexpr ones out: if it made this "
        "kernel, "
        "add {} of void*, and pass null unless its metadata gives a scratch size",
        counted(kernel.params.size() - given, "parameter"));
}

void check_signature(const KernelInfo& kernel, const HostSignature& host, std::string_view image_name) {
    const std::optional<std::string> difference = signature_difference(kernel, host);
    if (!difference) return;
    std::vector<std::string> types;
    for (const HostType& type : host) types.push_back(type.name);
    const std::string name = excerpt(without_parameters(kernel.name));
    fail(Cause::type_mismatch,
         fmt::format("{}: the signature given for {} is wrong: {}\n  device: {}\n  host:   {}({})", image_name, name,
                     *difference, describe_signature(kernel), name, join(types, ", ")),
         hint_for_hidden_parameters(kernel, host.size())
             .value_or(
                 "copy the parameter types from the kernel's source; to reinterpret one on purpose, write void* for "
                 "a pointer, or use any_kernel, which checks no types"));
}

}  // namespace cuload::detail
