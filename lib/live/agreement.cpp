#include "live/agreement.hpp"

#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "reload/carry_rules.hpp"
#include "rewrite/ties.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The first name that only one of them has, or that has another digest.
std::optional<std::string> first_change(const std::map<std::string, Digest>& a,
                                        const std::map<std::string, Digest>& b) {
    const auto [in_a, in_b] = std::ranges::mismatch(a, b);
    if (in_a == a.end() && in_b == b.end()) return std::nullopt;
    return in_b == b.end() || (in_a != a.end() && in_a->first < in_b->first) ? in_a->first : in_b->first;
}

/// Data that old kernels have written may lie behind any of its pointers.
bool is_same_throughout(const Type& a, const Type& b) {
    if (!is_same_type(a, b)) return false;
    if (a.element) return is_same_throughout(*a.element, *b.element);
    if (a.pointee && b.pointee) return is_same_throughout(*a.pointee, *b.pointee);
    return std::ranges::equal(a.members, b.members, [](const TypeMember& one, const TypeMember& other) {
        return is_same_throughout(*one.type, *other.type);
    });
}

bool has_other_type(const TypeRef& a, const TypeRef& b) {
    return a && b && a->from_compiler && b->from_compiler && !is_same_throughout(*a, *b);
}

/// Old kernels may have left such data, and only the host's own is covered by the check of its code.
void expect_same_beyond(const TypeRef& old, const TypeRef& now, std::string_view owner) {
    if (const std::optional<std::string> name = change_beyond(old, now))
        refuse_until_restart(
            fmt::format("{} can lead to {}, whose layout has changed", excerpt(owner), excerpt(*name)));
}

void expect_same_parameters(const KernelInfo& old, const KernelInfo& now) {
    const auto is_real = [](Scalar each) { return each == Scalar::f16 || each == Scalar::f32 || each == Scalar::f64; };
    for (std::size_t i = 0; i < old.params.size(); ++i) {
        const Parameter& was = old.params[i];
        const Parameter& is = now.params[i];
        if (!was.name.empty() && was.name != is.name && std::ranges::count(now.params, was.name, &Parameter::name) != 0)
            refuse_until_restart(
                fmt::format("the parameter {} of {} has changed its place", was.name, excerpt(old.name)));
        if (was.size != is.size || is_real(was.scalar) != is_real(is.scalar) || has_other_type(was.type, is.type))
            refuse_until_restart(fmt::format("the type of parameter {} of {} has changed", i + 1, excerpt(old.name)));
        expect_same_beyond(was.type, is.type, old.name);
    }
}

const KernelInfo& successor_kernel(const KernelInfo& old, const Image& before, const Image& after) {
    const KernelInfo* const now = successor(old, before.kernels(), after.kernels());
    const auto is_namesake = [&](const KernelInfo& each) {
        return without_parameters(each.name) == without_parameters(old.name);
    };
    if (now == nullptr && std::ranges::none_of(after.kernels(), is_namesake))
        refuse_until_restart(fmt::format("the kernel {} is gone, and the program may launch it", excerpt(old.name)));
    if (now == nullptr || now->params.size() != old.params.size())
        refuse_until_restart(fmt::format("the parameters of {} have changed", excerpt(old.name)));
    expect_same_parameters(old, *now);
    return *now;
}

void expect_same_variable(const Variable& old, const Variable& now) {
    if (old.size != now.size)
        refuse_until_restart(fmt::format("{} had {}, and now has {}", old.name, counted(old.size, "byte"), now.size));
    if (old.space != now.space)
        refuse_until_restart(fmt::format("{} has moved to {} memory", old.name, to_string(now.space)));
    if (has_changed_type(old, now) || has_other_type(old.type, now.type))
        refuse_until_restart(fmt::format("the type of {} has changed", old.name));
    expect_same_beyond(old.type, now.type, old.name);
}

void expect_same_variables(const DeviceCode& built, const DeviceCode& saved) {
    const std::vector<Variable>& before = built.ptx.variables();
    const std::vector<Variable>& after = saved.ptx.variables();
    for (const Variable& old : before) {
        const auto count_in = [&](const auto& all) {
            return std::ranges::equal_range(all, old.name, {}, &Variable::name).size();
        };
        if (!old.internal && count_in(after) != 0 && count_in(before) != count_in(after))
            refuse_until_restart(
                fmt::format("several variables are called {}, and which is which cannot be told", old.name));
        const Variable* const now = is_literal(old.symbol) ? nullptr : successor(old, before, after);
        if (now == nullptr) continue;
        const auto words_in = [&](const DeviceCode& code) {
            return code.prints.initialisers.contains(old.name) ? code.prints.initialisers.at(old.name) : Digest{};
        };
        if (words_in(built) != words_in(saved))
            refuse_until_restart(fmt::format("{} holds addresses, and its initial value has changed", old.name));
        expect_same_variable(old, *now);
    }
}

void expect_sure_statics(const Image& ptx, std::span<const KernelInfo* const> changed) {
    const ptx::Graph& module = ptx.data().graph();
    for (const Variable& each : ptx.variables()) {
        const std::string_view doubt = doubt_about_static(each, ptx);
        if (doubt.empty()) continue;
        const std::set<std::string> users = kernels_using(module, {module.outline().by_name.at(each.symbol)});
        if (std::ranges::any_of(changed, [&](const KernelInfo* kernel) { return users.contains(kernel->symbol); }))
            refuse_until_restart(fmt::format("an edited kernel uses {}, and {}", each.name, doubt));
    }
}

}  // namespace

void refuse_until_restart(std::string_view why) {
    fail(Cause::type_mismatch, fmt::format("{}; restart to apply this", why), "build the program again first");
}

std::optional<std::string> first_difference(const Image& ours, const Image& built) {
    const Fingerprints a{ours, Fingerprints::Paths::ignored};
    const Fingerprints b{built, Fingerprints::Paths::ignored};
    if (auto kernel = first_change(a.kernels, b.kernels)) return kernel;
    if (auto variable = first_change(a.initialisers, b.initialisers)) return variable;
    for (const Variable& each : built.variables()) {
        const Variable* const same = successor(each, built.variables(), ours.variables());
        if (!each.internal && (same == nullptr || !has_same_contents(each, *same))) return each.name;
    }
    return std::nullopt;
}

std::vector<const KernelInfo*> expect_agreement(const DeviceCode& built, const DeviceCode& saved) {
    if (const std::vector<Symbol>& missing = saved.ptx.undefined(); !missing.empty())
        refuse_until_restart(fmt::format("it uses {}, which only a device link can supply", missing.front().name));
    std::vector<const KernelInfo*> changed;
    for (const KernelInfo& each : built.ptx.kernels()) {
        const KernelInfo& now = successor_kernel(each, built.ptx, saved.ptx);
        if (built.prints.kernels.at(each.name) != saved.prints.kernels.at(now.name)) changed.push_back(&now);
    }
    // Pointers that the program holds are numbers in the list of these functions.
    const auto names_in = [](std::map<std::string, Digest> functions) {
        for (auto& [name, digest] : functions) digest = {};
        return functions;
    };
    if (const auto function = first_change(names_in(built.prints.addressed), names_in(saved.prints.addressed)))
        refuse_until_restart(fmt::format(
            "the functions that are virtual, or called through pointers, have gained or lost {}", excerpt(*function)));
    expect_same_variables(built, saved);
    for (const DeviceCode* const code : {&built, &saved}) expect_sure_statics(code->ptx, changed);
    return changed;
}

void expect_none_renamed(const Image& before, const Image& after) {
    const auto is_only_in = [](const Variable& each, const Image& own, const Image& other) {
        return !each.internal && !each.read_only && each.space != Space::constant &&
               successor(each, own.variables(), other.variables()) == nullptr;
    };
    for (const Variable& old : before.variables()) {
        if (!is_only_in(old, before, after)) continue;
        for (const Variable& now : after.variables()) {
            if (now.size == old.size && is_only_in(now, after, before))
                refuse_until_restart(
                    fmt::format("{} is gone and {} is new, and a variable that is renamed would lose its value",
                                old.name, now.name));
        }
    }
}

}  // namespace cuload::detail
