#include "reload/carry_rules.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "diagnose/types.hpp"
#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "image/types/type.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Action = CarryStep::Action;

CarryStep decide(const Variable& from, const Variable& to, bool listed) {
    const auto step = [&](Action action, std::string_view reason) { return CarryStep{action, &from, &to, reason}; };
    if (listed) return step(Action::reset, "it is listed to be reset");
    // Where its type shows the pointer, only that member is lost.
    const bool is_told = from.type && (reach_of(*from.type).functions || reach_of(*from.type).virtual_tables);
    if (from.holds_function_pointer && !is_told) return step(Action::reset, "it points into the old code");
    if (from.size != to.size) return step(Action::migrate, "its size changed");
    if (has_changed_type(from, to)) return step(Action::migrate, "its layout changed");
    return step(Action::carry, {});
}

}  // namespace

bool has_changed_type(const Variable& from, const Variable& to) {
    if (type_difference(from, to)) return true;
    if (!from.type || !to.type) return false;
    if (from.type->from_compiler && to.type->from_compiler) return !is_same_type(*from.type, *to.type);
    return from.layout && to.layout && placement_difference(*from.layout, *to.layout);
}

bool can_stay(const Variable& from, const Variable& to) {
    return to.space != Space::constant && from.space == to.space && from.size == to.size && to.size != 0 &&
           !is_literal(to.symbol) && !has_changed_type(from, to);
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

std::string_view doubt_about_static(const Variable& variable, const Image& image) {
    if (!contains(variable.symbol, "_ZZ") || variable.internal || variable.read_only) return {};
    if (std::ranges::count(std::ranges::equal_range(image.variables(), variable.name, {}, &Variable::name),
                           variable.file, &Variable::file) > 1)
        return "its function has several statics of that name, which only their order tells apart; rename them";
    // The optimiser may turn one that takes only two values into a byte, which says whether it has left the first.
    if (variable.size == 1 && !variable.type)
        return "the optimiser may keep it as a flag, which new code could misread; move it out of its function";
    return {};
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

bool points_into(Bytes value, std::span<const AddressRange> ranges,
                 const std::function<bool(std::uint64_t)>& is_start) {
    for (std::size_t at = 0; !ranges.empty() && at + sizeof(std::uint64_t) <= value.size();
         at += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, &value[at], sizeof word);
        if (word < ranges.front().start || word > ranges.back().start + ranges.back().size) continue;
        const AddressRange& below = *(std::ranges::upper_bound(ranges, word, {}, &AddressRange::start) - 1);
        if (word - below.start < below.size || (word - below.start == below.size && !is_start(word))) return true;
    }
    return false;
}

CodeReach reach_of(const Type& type) {
    if (type.element) return reach_of(*type.element);
    if (type.pointee) return reach_of(*type.pointee);
    CodeReach all{.functions = type.kind == Kind::function_pointer, .unknown = type.kind == Kind::pointer};
    for (const TypeMember& member : type.members) {
        const CodeReach own = member.name == "__vptr" ? CodeReach{.virtual_tables = true} : reach_of(*member.type);
        all = {all.functions || own.functions, all.virtual_tables || own.virtual_tables, all.unknown || own.unknown};
    }
    return all;
}

}  // namespace cuload::detail
