#include "reload/carry_rules.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "diagnose/types.hpp"
#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "image/types/type.hpp"

namespace cuload::detail {
namespace {

using Action = CarryStep::Action;

CarryStep decide(const Variable& from, const Variable& to, bool listed) {
    const auto step = [&](Action action, std::string_view reason) { return CarryStep{action, &from, &to, reason}; };
    if (listed) return step(Action::reset, "it is listed to be reset");
    if (from.initialised_with_address || to.initialised_with_address)
        return step(Action::reset, "it is initialised with an address");
    if (from.holds_function_pointer || to.holds_function_pointer)
        return step(Action::reset, "it points into the old code");
    if (from.size != to.size) return step(Action::migrate, "its size changed");
    if (has_changed_type(from, to)) return step(Action::migrate, "its layout changed");
    if (from.initial != to.initial) return step(Action::reset, "its initialiser was edited");
    return step(Action::carry, {});
}

}  // namespace

bool has_changed_type(const Variable& from, const Variable& to) {
    if (type_difference(from, to)) return true;
    if (!from.type || !to.type) return false;
    if (from.type->from_compiler && to.type->from_compiler) return !is_same_type(*from.type, *to.type);
    return from.layout && to.layout && placement_difference(*from.layout, *to.layout);
}

std::vector<CarryStep> plan_carry(const Image& old_image, const Image& new_image, std::span<const std::string> reset) {
    std::set<const Variable*> listed;
    for (const std::string& name : reset) listed.insert(Lookup{new_image}.find_variable(name));

    std::vector<CarryStep> steps;
    std::set<const Variable*> succeeded;
    for (const Variable& from : old_image.variables()) {
        if (is_compiler_made(from)) continue;
        const Variable* const to = successor(from, old_image.variables(), new_image.variables());
        steps.push_back(to != nullptr ? decide(from, *to, listed.contains(to))
                                      : CarryStep{Action::drop, &from, nullptr});
        succeeded.insert(to);
    }
    for (const Variable& to : new_image.variables()) {
        if (!is_compiler_made(to) && !succeeded.contains(&to)) steps.push_back({Action::add, nullptr, &to});
    }
    return steps;
}

bool may_hold_address(const Variable& variable) noexcept {
    constexpr std::size_t word = sizeof(std::uint64_t);
    // An array of bytes may be storage for anything.
    if (variable.size < word || (variable.alignment > 1 && variable.alignment < word)) return false;
    if (variable.layout && variable.layout->kind == Kind::floating) return false;
    // An integer may well hold an address, unless the author has described it as no more than an integer.
    if (const std::optional<Layout>& layout = variable.layout; layout && !variable.layout_inferred) {
        if (layout->alignment < word || (layout->kind != Kind::compound && layout->kind != Kind::pointer)) return false;
    }
    return variable.scalar != Scalar::f64;
}

Aim aim_of(Bytes value, std::span<const AddressRange> ranges) noexcept {
    Aim aim = Aim::elsewhere;
    for (std::size_t at = 0; !ranges.empty() && at + sizeof(std::uint64_t) <= value.size();
         at += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, &value[at], sizeof word);
        if (word < ranges.front().start || word > ranges.back().start + ranges.back().size) continue;
        const AddressRange& below = *(std::ranges::upper_bound(ranges, word, {}, &AddressRange::start) - 1);
        if (word - below.start < below.size) return Aim::inside;
        if (word - below.start == below.size) aim = Aim::just_past;
    }
    return aim;
}

}  // namespace cuload::detail
