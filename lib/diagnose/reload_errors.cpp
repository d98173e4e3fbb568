#include "diagnose/reload_errors.hpp"

#include <algorithm>

#include "diagnose/types.hpp"
#include "image/symbols/lookup.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

Error gone(const Symbol& old, Sought sought, const Image& image) {
    const std::vector<std::string> nearest = Lookup{image}.nearest(old.name, sought);
    return {Cause::not_found, fmt::format("{}: {} is gone{}", image.name(), old.name,
                                          nearest.empty() ? "" : "; the nearest: " + nearest.front())};
}

bool same_parameter(const Parameter& a, const Parameter& b) {
    const Kind kind = a.scalar == Scalar::f32 || a.scalar == Scalar::f64 ? Kind::floating : Kind::integer;
    return a.size == b.size && (a.scalar == Scalar::unknown || agrees(kind, a.size, b.scalar));
}

}  // namespace

std::optional<Error> variable_misfit(const Variable& old, const Variable* now, const Image& image,
                                     const VariableUse& use) try {
    if (now == nullptr) return gone(old, Sought::variable, image);
    if (now->size != old.size && !use.stretches) {
        return Error{Cause::type_mismatch,
                     fmt::format("{}: {} went from {} to {} bytes", image.name(), old.name, old.size, now->size)};
    }
    if (use.imported) check_import(old, *now, image.name());
    check_variable_type(*now, use.type, image.name());
    return std::nullopt;
} catch (const Error& error) {
    return error;
}

std::optional<Error> kernel_misfit(const KernelInfo& old, const KernelInfo* now, const Image& image,
                                   std::span<const TypeInfo> types) try {
    const auto changed = [&](const KernelInfo& to, std::string_view detail) {
        return Error{Cause::type_mismatch,
                     fmt::format("{}: a kernel's signature changed{}\n  was: {}\n  now: {}", image.name(), detail,
                                 describe_signature(old), describe_signature(to))};
    };
    if (now == nullptr) {
        const auto namesake = std::ranges::find(image.kernels(), without_parameters(old.name),
                                                [](const KernelInfo& each) { return without_parameters(each.name); });
        return namesake == image.kernels().end() ? gone(old, Sought::kernel, image) : changed(*namesake, "");
    }
    if (!std::ranges::equal(old.params, now->params, same_parameter)) return changed(*now, "");
    for (std::size_t i = 0; i < std::min(old.param_layouts.size(), now->param_layouts.size()); ++i) {
        const std::optional<Layout>& was = old.param_layouts[i];
        const std::optional<Layout>& is = now->param_layouts[i];
        if (const std::optional<std::string> difference = was && is ? type_difference(*was, *is) : std::nullopt)
            return changed(*now, fmt::format(": in parameter {}, {}", i + 1, *difference));
    }
    if (!types.empty()) check_signature(*now, types, image.name());
    return std::nullopt;
} catch (const Error& error) {
    return error;
}

Error refuse_reload(const Error& misfit) {
    std::string message = misfit.message();
    message.insert(std::min({message.find('\n'), message.find("; the nearest"), message.size()}),
                   ", but a handle to it is still alive");
    return {
        misfit.cause(),
        message,
        {.hint = "undo the edit, or drop the handle (an import counts as one) and the next poll tries again; or set "
                 "PluginOptions::detach_handles. The old code keeps running"}};
}

}  // namespace cuload::detail
