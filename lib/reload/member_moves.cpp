#include "reload/member_moves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "image/types/type.hpp"

namespace cuload::detail {
namespace {

/// A place on both sides, or a distance.
struct Pair {
    std::size_t from = 0;
    std::size_t to = 0;

    Pair operator+(const Pair& other) const noexcept { return {from + other.from, to + other.to}; }
};

/// One member, in every element of the arrays that it lies in.
struct Move {
    struct Repeat {
        std::size_t count;
        Pair stride;
    };

    std::string name;
    Pair offset{};
    std::vector<Repeat> repeats{};

    void for_each_place(const std::function<void(Pair)>& visit) const { visit_from(offset, repeats, visit); }

private:
    static void visit_from(Pair at, std::span<const Repeat> rest, const std::function<void(Pair)>& visit) {
        if (rest.empty()) return visit(at);
        for (std::size_t i = 0; i < rest.front().count; ++i, at = at + rest.front().stride)
            visit_from(at, rest.subspan(1), visit);
    }
};

/// An anonymous union goes by its first member.
const std::string& name_of(const TypeMember& member) {
    return member.name.empty() && !member.type->members.empty() ? name_of(member.type->members.front()) : member.name;
}

/// Its names, of which an anonymous union has several, each with the bases that it comes through or as it is reached.
std::set<std::string> names_of(const TypeMember& member, bool with_bases) {
    std::set<std::string> names;
    for (const TypeMember& each : named_members({.members = {member}}))
        names.insert(with_bases && !each.origin.empty() ? each.origin : each.name);
    return names;
}

/// Which member of `from` each one of `to` was. One that stays in its class comes before one that moves between a
/// class and its base.
std::vector<const TypeMember*> forerunners(const Type& from, const Type& to) {
    std::vector<const TypeMember*> found(to.members.size());
    for (const bool with_bases : {true, false}) {
        std::map<std::string, const TypeMember*> unclaimed;
        for (const TypeMember& old : from.members) {
            if (std::ranges::count(found, &old) != 0) continue;
            for (const std::string& name : names_of(old, with_bases)) unclaimed.emplace(name, &old);
        }
        for (std::size_t i = 0; i < found.size(); ++i) {
            for (const std::string& name : names_of(to.members[i], with_bases)) {
                if (found[i] == nullptr && unclaimed.contains(name)) found[i] = unclaimed[name];
            }
        }
    }
    return found;
}

/// Whether both are unions, and `to` still has every member of `from`.
bool only_gains_members(const Type& from, const Type& to) {
    const std::vector<TypeMember> now = named_members(to);
    const auto is_kept = [&](const TypeMember& old) {
        const auto same = std::ranges::find(now, old.name, &TypeMember::name);
        return same != now.end() && is_same_member(old, *same);
    };
    return from.form == Type::Form::union_of && to.form == from.form && from.size <= to.size &&
           std::ranges::all_of(named_members(from), is_kept);
}

/// Its one byte may be another member's.
bool is_empty_class(const Type& type) {
    return type.from_compiler && type.form == Type::Form::scalar && type.kind == Kind::compound && type.meaning.empty();
}

bool has_named_members(const Type& type) {
    return type.form == Type::Form::structure && std::ranges::none_of(type.members, is_unnamed, name_of);
}

class Mover {
public:
    Mover(const Migration& migration, Bytes old_initial, const Staleness& staleness)
        : migration_{migration}, old_initial_{old_initial}, staleness_{staleness} {}

    void follow(const Type& from, const Type& to, const Move& move) {
        if (from.element && to.element) return follow_elements(from, to, move);
        if (has_named_members(from) && has_named_members(to)) return follow_members(from, to, move);
        if (is_empty_class(from) && is_empty_class(to)) return;
        if (is_same_type(from, to) || only_gains_members(from, to)) return copy(move, from.size, to);
        changes.reset.push_back({move.name, "its type changed"});
    }

    MemberChanges changes;

private:
    void follow_elements(const Type& from, const Type& to, Move move) {
        const std::size_t kept = std::min(from.count(), to.count());
        const auto note_rest = [&](const Type& longer, std::vector<std::string>& names) {
            if (longer.count() > kept) names.push_back(fmt::format("{}[{}..{}]", move.name, kept, longer.count() - 1));
        };
        note_rest(from, changes.dropped);
        note_rest(to, changes.added);
        if (can_copy_at_once(from, to, move)) return copy(move, kept * to.element->size, *to.element);
        if (to.element->form != Type::Form::scalar) move.name += "[]";
        move.repeats.push_back({kept, {from.element->size, to.element->size}});
        follow(*from.element, *to.element, move);
    }

    /// Whether it is an array of scalars of which none is edited or stale. One by one, millions would be slow.
    bool can_copy_at_once(const Type& from, const Type& to, const Move& move) const {
        const std::size_t size = std::min(from.size, to.size);
        bool is_whole = to.element->form == Type::Form::scalar && is_same_type(*from.element, *to.element);
        if (!is_whole) return false;
        move.for_each_place([&](Pair at) {
            is_whole =
                is_whole &&
                std::ranges::equal(old_initial_.subspan(at.from, size), migration_.new_value.subspan(at.to, size)) &&
                staleness_(migration_.old_value.subspan(at.from, size), *to.element).empty();
        });
        return is_whole;
    }

    void follow_members(const Type& from, const Type& to, const Move& owner) {
        const std::vector<const TypeMember*> before = forerunners(from, to);
        for (const TypeMember& old : from.members) {
            if (std::ranges::count(before, &old) == 0) changes.dropped.push_back(owner.name + '.' + name_of(old));
        }
        for (std::size_t i = 0; i < before.size(); ++i) {
            const TypeMember& now = to.members[i];
            const TypeMember* const old = before[i];
            Move move{owner.name + '.' + name_of(now), owner.offset, owner.repeats};
            if (old == nullptr) {
                changes.added.push_back(move.name);
                continue;
            }
            move.offset = move.offset + Pair{old->offset, now.offset};
            if (old->bits != now.bits || (now.bits != 0 && !is_same_type(*old->type, *now.type))) {
                changes.reset.push_back({move.name, "its type changed"});
            } else if (now.bits != 0) {
                copy_bits(move, {old->first_bit, now.first_bit}, now.bits);
            } else {
                follow(*old->type, *now.type, move);
            }
        }
    }

    void copy(const Move& move, std::size_t size, const Type& type) {
        std::string_view lost;
        move.for_each_place([&](Pair at) {
            const Bytes value = migration_.old_value.subspan(at.from, size);
            const std::span target = migration_.new_value.subspan(at.to, size);
            std::string_view reason = std::ranges::equal(value, target) ? "" : staleness_(value, type);
            if (reason.empty() && !std::ranges::equal(old_initial_.subspan(at.from, size), target)) reason = edited;
            if (reason.empty()) std::ranges::copy(value, target.begin());
            note(reason, lost);
        });
        if (!lost.empty()) changes.reset.push_back({move.name, std::string{lost}});
    }

    void copy_bits(const Move& move, Pair first, std::size_t count) {
        const auto bit_of = [](Bytes bytes, std::size_t at) { return bytes[at / 8] >> at % 8 & std::byte{1}; };
        std::string_view lost;
        move.for_each_place([&](Pair at) {
            const auto [from, to] = first + Pair{8 * at.from, 8 * at.to};
            bool is_edited = false;
            for (std::size_t i = 0; i < count; ++i)
                is_edited |= bit_of(old_initial_, from + i) != bit_of(migration_.new_value, to + i);
            for (std::size_t i = 0; !is_edited && i < count; ++i) {
                const std::byte flip = bit_of(migration_.old_value, from + i) ^ bit_of(migration_.new_value, to + i);
                migration_.new_value[(to + i) / 8] ^= flip << (to + i) % 8;
            }
            note(is_edited ? edited : "", lost);
        });
        if (!lost.empty()) changes.reset.push_back({move.name, std::string{lost}});
    }

    void note(std::string_view reason, std::string_view& lost) {
        changes.keeps_any |= reason.empty();
        if (!reason.empty()) lost = reason;
    }

    static constexpr std::string_view edited = "its initialiser was edited";

    const Migration& migration_;
    Bytes old_initial_;
    const Staleness& staleness_;
};

}  // namespace

MemberChanges move_members(const Migration& migration, Bytes old_initial, const std::string& name,
                           const Staleness& staleness) {
    Mover mover{migration, old_initial, staleness};
    mover.follow(*migration.from.type, *migration.to.type, {name});
    return std::move(mover.changes);
}

}  // namespace cuload::detail
