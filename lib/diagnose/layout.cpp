#include <algorithm>
#include <map>

#include "diagnose/shape.hpp"
#include "diagnose/types.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

std::string describe(Kind kind, std::size_t size) { return fmt::format("{}-byte {}", size, to_string(kind)); }

std::string describe(const Field& field) {
    return fmt::format("{} is a {}{} at offset {}", field.name.empty() ? "it" : "field '" + field.name + "'",
                       describe(field.kind, field.element_size), field.size == field.element_size ? "" : " array",
                       field.offset);
}

bool is_alike(const Field& a, const Field& b) { return a.kind == b.kind && a.element_size == b.element_size; }

std::string describe_change(const Field& old, const Field& now) {
    return fmt::format("{}, against {}", describe(old), replace_all(describe(now), " is a ", ", a "));
}

struct Strictness {
    bool with_structs = false;
    bool with_renames = true;
};

std::optional<std::string> first_change(const std::vector<Field>& a, const std::vector<Field>& b,
                                        Strictness strictness) {
    const auto counts = [&](const Field& field) { return strictness.with_structs || field.kind != Kind::compound; };
    std::map<std::string_view, const Field*> named;
    std::multimap<std::size_t, const Field*> by_end;
    for (const Field& now : b) {
        if (counts(now) && !is_unnamed(now.name)) named.emplace(now.name, &now);
        if (counts(now)) by_end.emplace(now.offset + now.size, &now);
    }
    for (const Field& old : a) {
        const auto namesake = named.find(old.name);
        if (!counts(old)) continue;
        if (namesake != named.end()) {
            const Field& now = *namesake->second;
            if (now.offset == old.offset && now.size == old.size && is_alike(old, now)) continue;
            return describe_change(old, now);
        }
        for (auto each = by_end.upper_bound(old.offset);
             each != by_end.end() && each->second->offset < old.offset + old.size; ++each) {
            const Field& now = *each->second;
            const bool renamed = !is_unnamed(old.name) && !is_unnamed(now.name);
            if (!is_alike(old, now) || (renamed && strictness.with_renames)) return describe_change(old, now);
        }
    }
    return std::nullopt;
}

/// An annotation tells where a member starts even if it does not tell what is in it.
std::optional<std::string> misplaced_field(const Layout& device, const Type& host) {
    const TypeMember& last = host.members.back();
    const std::size_t known_end = last.name.empty() ? last.offset : host.size;
    for (const Field& field : device.fields) {
        if (contains(field.name, ".") || contains(field.name, "[") || field.offset >= known_end) continue;
        const auto member = std::ranges::find(host.members, field.offset, &TypeMember::offset);
        if (member == host.members.end()) return describe(field) + ", where no member of the host type starts";
        // The members that follow may be the rest of its array, as `y` and `z` are after `x`.
        const auto next = std::ranges::find_if(member, host.members.end(), [&](const TypeMember& each) {
            return &each != &*member && (field.size == field.element_size || each.type->size != field.element_size);
        });
        if (next != host.members.end() && !next->name.empty() && next->offset - field.offset < field.size) {
            return fmt::format("{} and takes {} bytes, but the host type's next member starts at {}", describe(field),
                               field.size, next->offset);
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> type_difference(const Layout& a, const Layout& b) {
    if (a.size != b.size || a.alignment != b.alignment || a.kind != b.kind) {
        return fmt::format("a {} aligned to {}, against a {} aligned to {}", describe(a.kind, a.size), a.alignment,
                           describe(b.kind, b.size), b.alignment);
    }
    const auto is_path = [](const Field& field) { return contains(field.name, "."); };
    if (std::ranges::none_of(a.fields, is_path) && std::ranges::none_of(b.fields, is_path)) {
        if (auto change = first_change(a.fields, b.fields, {.with_structs = true})) return change;
    }
    return first_change(a.scalars, b.scalars, {});
}

std::optional<std::string> placement_difference(const Layout& a, const Layout& b) {
    return first_change(a.scalars, b.scalars, {.with_renames = false});
}

std::optional<std::string> moved_member(const Layout& a, const Layout& b) {
    std::map<std::string_view, const Field*> named;
    for (const Field& now : b.scalars) {
        if (!is_unnamed(now.name)) named.emplace(now.name, &now);
    }
    for (const Field& old : a.scalars) {
        const auto now = named.find(old.name);
        if (now != named.end() && now->second->offset != old.offset) return describe_change(old, *now->second);
    }
    return std::nullopt;
}

std::optional<std::string> type_difference(const Variable& a, const Variable& b) {
    const bool annotated = a.layout && b.layout && !a.layout_inferred && !b.layout_inferred;
    if (auto difference = annotated ? type_difference(*a.layout, *b.layout) : std::nullopt) return difference;
    if (a.scalar == b.scalar || a.scalar == Scalar::unknown || b.scalar == Scalar::unknown) return std::nullopt;
    return fmt::format(".{} against .{}", to_string(a.scalar), to_string(b.scalar));
}

std::optional<std::string> annotation_difference(const Layout& device, const Type& element) {
    if (element.form == Type::Form::structure) {
        // A host struct around an array of scalars, such as std::array, is as good as the array.
        if (device.kind != Kind::compound) return std::nullopt;
        if (auto difference = misplaced_field(device, element)) return difference;
    }
    const bool scalar_for_struct =
        device.kind == Kind::compound && element.kind != Kind::compound && !device.fields.empty();
    if (device.size != element.size || scalar_for_struct) {
        return fmt::format("it is made of a {}, and the host type of a {}", describe(device.kind, device.size),
                           describe(element));
    }
    if (device.alignment != element.alignment) {
        return fmt::format("it is aligned to {} bytes on the device, and the host type to {}", device.alignment,
                           element.alignment);
    }
    return std::nullopt;
}

}  // namespace cuload::detail
