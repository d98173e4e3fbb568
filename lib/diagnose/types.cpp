#include "diagnose/types.hpp"

#include <algorithm>

#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// g++ writes "[with T = float*]" and clang "[T = float *]".
std::string type_name(const char* spelling) {
    const std::string_view rest = after(spelling, "T = ");
    return replace_all(replace_all(rest.substr(0, rest.rfind(']')), " [", "["), " *", "*");
}

std::string describe(const Parameter& parameter) {
    return parameter.scalar == Scalar::unknown ? counted(parameter.size, "byte")
                                               : std::string{to_string(parameter.scalar)};
}

constexpr std::string_view share_header = "declare the type once, in a header that host and device code both include";

Error type_refusal(const Variable& variable, const VariableType& host, std::string_view image_name,
                   std::string_view why, std::string_view hint = share_header) {
    return {Cause::type_mismatch,
            fmt::format("{}: {} cannot be used as {}: {}", image_name, excerpt(variable.name), type_name(host.spelling),
                        why),
            {.hint = std::string{hint}}};
}

/// `difference` is how the layouts differ, which helps to explain a wrong size.
void check_size_and_scalar(const Variable& variable, const VariableType& host, std::string_view image_name,
                           const std::optional<std::string>& difference) {
    const std::string detail = difference ? "; " + *difference : "";
    if (host.unbounded && variable.size % host.size != 0) {
        throw type_refusal(
            variable, host, image_name,
            fmt::format("its {} bytes are not a whole number of {}-byte elements{}", variable.size, host.size, detail));
    }
    if (!host.unbounded && variable.size != host.size) {
        throw type_refusal(
            variable, host, image_name,
            fmt::format("it is {} on the device, and the host type is {}{}", counted(variable.size, "byte"), host.size,
                        detail),
            std::string{share_header} +
                " (float4 and the like are aligned, which adds padding); for part of an array, use T[] and slice()");
    }
    if (!host.raw && !agrees(host.element.kind, host.element.size, variable.scalar)) {
        throw type_refusal(variable, host, image_name,
                           fmt::format("it is .{} on the device", to_string(variable.scalar)),
                           "use the type that the source declares, or std::byte[] for its raw bytes");
    }
}

/// Of the layouts, it goes by those that are inferred, or else by those that are not.
std::optional<std::string> signature_difference(const KernelInfo& kernel, std::span<const TypeInfo> host,
                                                bool inferred) {
    if (host.size() != kernel.params.size()) {
        return fmt::format("it takes {}, not {}", counted(kernel.params.size(), "parameter"), host.size());
    }
    for (std::size_t i = 0; i < host.size(); ++i) {
        const Parameter& device = kernel.params[i];
        const std::string name = type_name(host[i].spelling);
        if (device.size != host[i].size) {
            return fmt::format("parameter {} is {} on the device, but {} is {}", i + 1, counted(device.size, "byte"),
                               name, host[i].size);
        }
        if (!agrees(host[i].kind, host[i].size, device.scalar)) {
            return fmt::format("parameter {} is .{} on the device, but {} on the host", i + 1, to_string(device.scalar),
                               name);
        }
        if (kernel.param_layouts.empty() || !kernel.param_layouts[i] || is_inferred(kernel, i) != inferred) continue;
        const Layout& layout = kernel.param_layouts[i].value();
        if (const auto difference = layout.kind == Kind::compound ? shape_difference(layout, host[i]) : std::nullopt)
            return fmt::format("parameter {} is not laid out as {}: {}", i + 1, name, *difference);
    }
    return std::nullopt;
}

}  // namespace

bool is_inferred(const KernelInfo& kernel, std::size_t parameter) noexcept {
    return parameter < kernel.param_layouts_inferred.size() && kernel.param_layouts_inferred[parameter];
}

Mismatch check_variable_type(const Variable& variable, const VariableType& host, std::string_view image_name) {
    const auto compare = variable.layout_inferred ? shape_difference : layout_difference;
    const std::optional<std::string> difference =
        variable.layout && !host.raw ? compare(*variable.layout, host.element) : std::nullopt;
    check_size_and_scalar(variable, host, image_name, difference);
    if (!difference) return std::nullopt;
    if (variable.layout_inferred) return type_refusal(variable, host, image_name, *difference);
    throw type_refusal(variable, host, image_name, *difference);
}

void check_member_type(const Variable& member, const VariableType& host, std::string_view image_name) {
    const std::optional<std::string> difference =
        host.raw ? std::nullopt : shape_difference(member.layout.value(), host.element);
    check_size_and_scalar(member, host, image_name, difference);
    if (difference) throw type_refusal(member, host, image_name, *difference, "use the type that the source declares");
}

Mismatch check_import(const Variable& declared, const Variable& owned, std::string_view image_name) {
    const auto refusal = [&](Cause cause, std::string_view why,
                             std::string hint =
                                 "declare it once, in a header that the owner and the importer both include") {
        return Error{cause,
                     fmt::format("{}: {} cannot be imported: {}", image_name, excerpt(declared.name), why),
                     {.hint = std::move(hint)}};
    };
    if (declared.space == Space::constant || owned.space == Space::constant) {
        throw refusal(Cause::invalid_argument,
                      "a __constant__ variable lies in its own module's bank, which no other can read",
                      "make it __device__ on both sides");
    }
    // An array that is declared without a length takes any.
    if (declared.size != 0 && declared.size != owned.size) {
        throw refusal(Cause::type_mismatch,
                      fmt::format("it is declared with {}, and the owner's {} has {}", counted(declared.size, "byte"),
                                  excerpt(owned.name), owned.size));
    }
    const std::string differ = "the declaration and the owner's differ: ";
    if (const std::optional<std::string> difference = type_difference(declared, owned))
        throw refusal(Cause::type_mismatch, differ + *difference);
    if (const auto difference =
            declared.layout && owned.layout ? placement_difference(*declared.layout, *owned.layout) : std::nullopt)
        return refusal(Cause::type_mismatch, differ + *difference);
    return std::nullopt;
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

Mismatch check_signature(const KernelInfo& kernel, std::span<const TypeInfo> host, std::string_view image_name) {
    const auto refusal = [&](const std::string& difference) {
        std::vector<std::string> types;
        for (const TypeInfo& type : host) types.push_back(type_name(type.spelling));
        const std::string name = excerpt(without_parameters(kernel.name));
        return Error{Cause::type_mismatch,
                     fmt::format("{}: the signature given for {} is wrong: {}\n  device: {}\n  host:   {}({})",
                                 image_name, name, difference, describe_signature(kernel), name, join(types, ", ")),
                     {.hint = hint_for_hidden_parameters(kernel, host.size())
                                  .value_or("copy the parameter types from the kernel's source")}};
    };
    if (const auto difference = signature_difference(kernel, host, false)) throw refusal(*difference);
    if (const auto difference = signature_difference(kernel, host, true)) return refusal(*difference);
    return std::nullopt;
}

}  // namespace cuload::detail
