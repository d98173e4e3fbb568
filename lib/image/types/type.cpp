#include "image/types/type.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cuload/error.hpp>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Form = Type::Form;

constexpr std::size_t most_elements = 1024;

void require(bool sound) {
    if (!sound) throw Error{Cause::damaged, "a type is damaged, or too intricate"};
}

/// As `Layout::meaning` has it.
std::string number_name(const Type& type) {
    return type.kind == Kind::compound || type.meaning == "bool" ? type.meaning : "";
}

Field field_of(const TypeMember& member, std::string name, std::size_t start) {
    const Type& element = member.type->innermost();
    if (member.bits != 0) return {std::move(name), start + member.offset, member.size(), Kind::compound, member.size()};
    return {std::move(name), start + member.offset, member.size(), element.kind, element.size, number_name(element)};
}

/// `[1][2]`, for the element at that offset.
std::string indices_of(const Type& type, std::size_t offset) {
    if (!type.element) return {};
    const std::size_t stride = type.element->size;
    return fmt::format("[{}]{}", offset / stride, indices_of(*type.element, offset % stride));
}

void flatten(const Type& type, const std::string& path, std::size_t start, std::size_t most_scalars,
             std::vector<Field>& scalars) {
    for (std::size_t i = 0; i < type.members.size() && scalars.size() < most_scalars; ++i) {
        const TypeMember& member = type.members[i];
        const Type& element = member.type->innermost();
        const std::string whole = path + (member.name.empty() ? std::to_string(i) : member.name);
        if (element.form != Form::structure) {
            scalars.push_back(field_of(member, whole, start));
            continue;
        }
        const std::size_t end = std::min(member.size(), most_elements * element.size);
        for (std::size_t at = 0; at + element.size <= end && scalars.size() < most_scalars; at += element.size)
            flatten(element, whole + indices_of(*member.type, at) + '.', start + member.offset + at, most_scalars,
                    scalars);
    }
}

bool keeps_values(const Type& a, const Type& b) {
    bool shares_any = a.enumerators.empty() && b.enumerators.empty();
    for (const auto& [name, value] : a.enumerators) {
        const auto namesake = b.enumerators.find(name);
        if (namesake != b.enumerators.end() && namesake->second != value) return false;
        const auto takes_over = [&, old = value](const auto& now) {
            return now.second == old && !a.enumerators.contains(now.first);
        };
        if (namesake == b.enumerators.end() && std::ranges::any_of(b.enumerators, takes_over)) return false;
        shares_any |= namesake != b.enumerators.end();
    }
    return shares_any;
}

}  // namespace

Type::Type(TypeFacts facts) : TypeFacts{std::move(facts)} {
    constexpr std::size_t largest = std::size_t{1} << 40;
    constexpr std::size_t most_levels = 128;
    constexpr std::size_t most_parts = std::size_t{1} << 20;
    if (form != Form::array && members.empty()) form = Form::scalar;
    const bool has_members = form == Form::structure || form == Form::union_of;
    require(size <= largest && has_members != members.empty() && (form == Form::array) == static_cast<bool>(element));
    require(size != 0 || !has_members);

    const auto add = [&](const Type& part) {
        depth_ = std::max(depth_, part.depth_ + 1);
        parts_ += part.parts_;
        require(depth_ < most_levels && parts_ < most_parts);
    };
    if (pointee) {
        depth_ = pointee->depth_ + 1;
        require(depth_ < most_levels && kind == Kind::pointer && form == Form::scalar);
    }
    if (element) {
        add(*element);
        require(size == 0 || size >= element->size);
    }
    for (const TypeMember& member : members) {
        add(*member.type);
        const bool may_be_bitfield = member.type->form == Form::scalar && member.bits <= 8 * member.type->size;
        require(member.first_bit < 8 && (member.bits == 0 || may_be_bitfield));
        require(member.offset <= size && member.size() <= size - member.offset);
    }
}

TypeRef make_type(TypeFacts facts) { return make<const Type>(std::move(facts)); }

TypeRef array_of(const TypeRef& element, std::size_t size) {
    return make_type({.form = Form::array,
                      .size = size,
                      .alignment = element->alignment,
                      .element = element,
                      .from_compiler = element->from_compiler});
}

std::vector<TypeMember> named_members(const TypeFacts& type) {
    std::vector<TypeMember> named;
    for (const TypeMember& member : type.members) {
        for (TypeMember each : member.name.empty() ? named_members(*member.type) : std::vector{member}) {
            if (member.name.empty()) each.offset += member.offset;
            named.push_back(std::move(each));
        }
    }
    return named;
}

bool is_unnamed(std::string_view path) noexcept {
    const std::string_view last = path.substr(path.rfind('.') + 1);
    return last.empty() || is_digit(last.front());
}

Layout layout_of(const Type& type, std::size_t most_scalars) {
    const Type& element = type.innermost();
    Layout layout{element.size, element.alignment, element.kind};
    if (element.form != Form::structure) {
        layout.meaning = number_name(element);
        layout.scalars.push_back({"", 0, element.size, element.kind, element.size, layout.meaning});
        return layout;
    }
    for (const TypeMember& member : element.members) {
        if (!is_unnamed(member.name)) layout.fields.push_back(field_of(member, member.name, 0));
    }
    flatten(element, "", 0, most_scalars, layout.scalars);
    std::ranges::sort(layout.scalars, {}, [](const Field& each) { return std::tie(each.offset, each.name); });
    return layout;
}

void set_type(Parameter& parameter, const TypeRef& type, std::size_t most_scalars) {
    parameter.type = type;
    parameter.pointee_const |= type->pointee_const;
    if (type->pointee) parameter.pointee = layout_of(*type->pointee, most_scalars);
}

bool is_same_type(const Type& a, const Type& b) {
    if (a.form != b.form || a.size != b.size || a.kind != b.kind) return false;
    if (a.element) return is_same_type(*a.element, *b.element);
    const bool may_be_untold = a.kind == Kind::pointer || a.from_compiler != b.from_compiler;
    if (a.meaning != b.meaning && !(may_be_untold && (a.meaning.empty() || b.meaning.empty()))) return false;
    if (a.from_compiler && b.from_compiler && !keeps_values(a, b)) return false;
    return std::ranges::equal(a.members, b.members, is_same_member);
}

std::optional<std::string> change_beyond(const TypeRef& a, const TypeRef& b) {
    if (!a || !b) return std::nullopt;
    for (const auto& [name, number] : a->beyond) {
        if (const auto other = b->beyond.find(name); other != b->beyond.end() && other->second != number) return name;
    }
    return std::nullopt;
}

bool is_same_member(const TypeMember& a, const TypeMember& b) {
    return a.name == b.name && a.offset == b.offset && a.bits == b.bits && a.first_bit == b.first_bit &&
           is_same_type(*a.type, *b.type);
}

}  // namespace cuload::detail
