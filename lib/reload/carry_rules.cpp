#include "reload/carry_rules.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "image/lookup.hpp"
#include "image/symbols.hpp"

namespace cuload::detail {
namespace {

using Action = CarryStep::Action;

/// Listing more or fewer fields of the same struct is no change.
bool same_layout(const Layout& a, const Layout& b) {
    if (a.size != b.size || a.alignment != b.alignment || a.kind != b.kind) return false;
    return std::ranges::all_of(a.fields, [&](const Field& old) {
        return std::ranges::all_of(b.fields, [&](const Field& now) {
            const bool overlap = old.offset < now.offset + now.size && now.offset < old.offset + old.size;
            return old == now || (old.name != now.name && !overlap) || std::ranges::count(b.fields, old) != 0;
        });
    });
}

bool same_type(const Variable& from, const Variable& to) {
    if (from.layout && to.layout && !same_layout(*from.layout, *to.layout)) return false;
    return from.scalar == Scalar::unknown || to.scalar == Scalar::unknown || from.scalar == to.scalar;
}

CarryStep decide(const Variable& from, const Variable& to, bool listed) {
    const auto step = [&](Action action, std::string_view reason) { return CarryStep{action, &from, &to, reason}; };
    if (listed) return step(Action::reset, "it is listed to be reset");
    if (from.initialised_with_address || to.initialised_with_address)
        return step(Action::reset, "it is initialised with an address");
    if (from.holds_function_pointer || to.holds_function_pointer)
        return step(Action::reset, "it points into the old code");
    if (from.size != to.size) return step(Action::migrate, "its size changed");
    if (!same_type(from, to)) return step(Action::migrate, "its layout changed");
    if (from.initial != to.initial) return step(Action::reset, "its initialiser was edited");
    return step(Action::carry, {});
}

}  // namespace

std::vector<CarryStep> plan_carry(const Image& old_image, const Image& new_image, std::span<const std::string> reset) {
    std::set<const Variable*> listed;
    for (const std::string& name : reset) listed.insert(Lookup{new_image}.find_variable(name));

    std::vector<CarryStep> steps;
    std::set<const Variable*> succeeded;
    for (const Variable& from : old_image.variables()) {
        if (is_compiler_made(from)) continue;
        const Variable* const to = successor(from, new_image.variables());
        const bool matched =
            to != nullptr && (to->symbol == from.symbol || successor(*to, old_image.variables()) == &from);
        steps.push_back(matched ? decide(from, *to, listed.contains(to)) : CarryStep{Action::drop, &from, nullptr});
        if (matched) succeeded.insert(to);
    }
    for (const Variable& to : new_image.variables()) {
        if (!is_compiler_made(to) && !succeeded.contains(&to)) steps.push_back({Action::add, nullptr, &to});
    }
    return steps;
}

bool may_hold_address(const Variable& variable) noexcept {
    // Searching means reading to the host, which a large array is worth only if it is known to hold pointers.
    constexpr std::size_t largest_searched = std::size_t{1} << 20;
    if (variable.size == 0 || variable.size % sizeof(std::uint64_t) != 0) return false;
    if (const std::optional<Layout>& layout = variable.layout) {
        if (layout->kind == Kind::pointer || std::ranges::count(layout->fields, Kind::pointer, &Field::kind) != 0)
            return true;
        if (layout->kind == Kind::floating || layout->alignment < sizeof(std::uint64_t)) return false;
    }
    const bool wide =
        variable.scalar == Scalar::unknown || variable.scalar == Scalar::u64 || variable.scalar == Scalar::s64;
    return wide && variable.size <= largest_searched;
}

bool points_into(Bytes value, std::span<const AddressRange> ranges) noexcept {
    for (std::size_t at = 0; at + sizeof(std::uint64_t) <= value.size(); at += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, &value[at], sizeof word);
        const auto above = std::ranges::upper_bound(ranges, word, {}, &AddressRange::start);
        if (above != ranges.begin() && word - (above - 1)->start <= (above - 1)->size) return true;
    }
    return false;
}

}  // namespace cuload::detail
