#include "diagnose/reload_errors.hpp"

#include <algorithm>

#include "diagnose/types.hpp"
#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "image/types/members.hpp"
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
    const Kind kind = is_floating(a.scalar) ? Kind::floating : Kind::integer;
    return a.size == b.size && (a.scalar == Scalar::unknown || agrees(kind, a.size, b.scalar));
}

/// Throws unless what fitted the first also fits the second. Both are the handle's own part of a variable.
void check_move(const Variable& old, const Variable& now, const Image& image, const VariableUse& use) {
    const auto refuse = [&](std::string_view why) {
        throw Error{Cause::type_mismatch, fmt::format("{}: {} {}", image.name(), old.name, why)};
    };
    if (now.size != old.size && !use.stretches) refuse(fmt::format("went from {} to {} bytes", old.size, now.size));
    if (use.imported) check_import(old, now, image.name());
    check_variable_type(now, use.type, image.name());

    const bool has_same_elements = old.type && now.type ? is_same_type(old.type->innermost(), now.type->innermost())
                                                        : old.size == now.size && !type_difference(old, now);
    if (use.is_slice && !has_same_elements) refuse("changed its layout, which a slice of its bytes cannot follow");

    const bool is_member = !use.path.empty();
    const bool inferred = old.layout_inferred || now.layout_inferred;
    if (!old.layout || !now.layout || (!is_member && (!use.type.element || !inferred))) return;
    if (const auto difference = placement_difference(*old.layout, *now.layout)) refuse("changed: " + *difference);
    if (is_member && old.type->innermost().form == Type::Form::scalar &&
        !is_same_type(old.type->innermost(), now.type->innermost()))
        refuse("changed its type");
}

}  // namespace

std::optional<std::string> pointee_difference(const Parameter& old, const Parameter& now) {
    const bool are_known = old.pointee && now.pointee;
    if (auto difference = are_known ? placement_difference(*old.pointee, *now.pointee) : std::nullopt)
        return difference;
    if (const std::optional<std::string> name = change_beyond(old.type, now.type)) return *name + " has another layout";
    if (!are_known) return std::nullopt;
    const auto outside = [](const Layout& each) { return std::tie(each.size, each.kind, each.meaning); };
    return outside(*old.pointee) == outside(*now.pointee) ? std::nullopt : std::optional{"the type is another"};
}

std::optional<Error> variable_misfit(const Variable& old, const Variable* now, const Image& image,
                                     const VariableUse& use) try {
    if (now == nullptr) return gone(old, Sought::variable, image);
    check_move(part_of(old, use.path, image.name()).variable, part_of(*now, use.path, image.name()).variable, image,
               use);
    return std::nullopt;
} catch (const Error& error) {
    // These two are the causes by which a refused reload is tried again.
    return error.cause() == Cause::not_found ? error
                                             : Error{Cause::type_mismatch, error.message(), {.hint = error.hint()}};
}

std::optional<Error> kernel_misfit(const KernelInfo& old, const KernelInfo* now, const Image& image,
                                   const HostSignature& types) try {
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
        const bool inferred = is_inferred(old, i) || is_inferred(*now, i);
        // Code has always been free to change the sign of a scalar parameter.
        if (!was || !is || (inferred && was->kind != Kind::compound && is->kind != Kind::compound)) continue;
        if (const auto difference = inferred ? placement_difference(*was, *is) : type_difference(*was, *is))
            return changed(*now, fmt::format(": in parameter {}, {}", i + 1, *difference));
    }
    for (std::size_t i = 0; i < old.params.size(); ++i) {
        if (const auto difference = pointee_difference(old.params[i], now->params[i]))
            return changed(*now, fmt::format(": in what parameter {} points at, {}", i + 1, *difference));
    }
    if (!types.empty()) check_signature(*now, types, image.name());
    return std::nullopt;
} catch (const Error& error) {
    return error;
}

Error outdated_arguments(const KernelInfo& old, const Image& image) {
    return {Cause::type_mismatch,
            fmt::format("{}: {} takes function pointers or objects with virtual functions, and those that exist belong "
                        "to the old code",
                        image.name(), old.name)};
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
