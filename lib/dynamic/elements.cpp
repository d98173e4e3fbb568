#include "dynamic/elements.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr ElementType elements[] = {
    {"float32", "float", Kind::floating, 4, 2},
    {"float16", "__half", Kind::compound, 2, 2},
    {"bfloat16", "__nv_bfloat16", Kind::compound, 2, 4},
    {"float64", "double", Kind::floating, 8, 2},
    {"int32", "int", Kind::signed_integer, 4, 0},
    {"int64", "int64_t", Kind::signed_integer, 8, 0},
    {"int16", "short", Kind::signed_integer, 2, 0},
    {"int8", "int8_t", Kind::signed_integer, 1, 0},
    {"uint8", "uint8_t", Kind::unsigned_integer, 1, 1},
    {"uint16", "uint16_t", Kind::unsigned_integer, 2, 1},
    {"uint32", "unsigned", Kind::unsigned_integer, 4, 1},
    {"uint64", "uint64_t", Kind::unsigned_integer, 8, 1},
    {"bool", "bool", Kind::unsigned_integer, 1, 6},
    {"float8_e4m3fn", "__nv_fp8_e4m3", Kind::compound, 1, 10},
    {"float8_e5m2", "__nv_fp8_e5m2", Kind::compound, 1, 12},
    {"float8_e8m0fnu", "__nv_fp8_e8m0", Kind::compound, 1, 14},
    {"complex64", "float", Kind::floating, 8, 5},
    {"complex128", "double", Kind::floating, 16, 5},
};

/// `char`, an enum and a pointer are held by integers of either sign.
bool has_no_sign(const Type& scalar) {
    return scalar.kind == Kind::integer || scalar.kind == Kind::pointer || scalar.kind == Kind::function_pointer;
}

/// Of a complex element, whether the scalar is one of its parts.
bool is_held_by(const Type& scalar, const ElementType& element) {
    if (scalar.size * (element.is_complex() ? 2 : 1) != element.size) return false;
    if (scalar.kind == Kind::floating) return element.kind == Kind::floating;
    if (scalar.kind == Kind::compound) return scalar.meaning == element.spelling;
    if (element.dtype == "bool") return scalar.meaning == "bool";
    if (has_no_sign(scalar)) return element.kind == Kind::signed_integer || element.kind == Kind::unsigned_integer;
    return scalar.kind == element.kind && scalar.meaning != "bool";
}

bool is_made_of(const Type& type, const ElementType& element) {
    if (type.form == Type::Form::scalar) return is_held_by(type, element);
    if (type.element) return is_made_of(*type.element, element);
    return std::ranges::all_of(type.members, [&](const TypeMember& each) { return is_made_of(*each.type, element); });
}

/// A struct that mixes its types is given as its bytes.
const ElementType& element_for(const Type& pointee) {
    const ElementType* const own = element_of(pointee);
    return own != nullptr ? *own : *std::ranges::find(elements, "uint8", &ElementType::dtype);
}

/// Either each row is a whole number of groups, or the last axes together are one.
bool has_groups_of(std::size_t group, std::span<const std::int64_t> shape) {
    if (group <= 1) return true;
    std::size_t count = 1;
    for (std::size_t axis = shape.size(); axis-- > 0 && count < group;) count *= static_cast<std::size_t>(shape[axis]);
    return count == group || (!shape.empty() && static_cast<std::size_t>(shape.back()) % group == 0);
}

std::string name_of(const Type& type) {
    if (type.kind == Kind::function_pointer) return "function*";
    if (type.kind == Kind::pointer) {
        const bool is_named = !type.meaning.empty() && !is_digit(type.meaning.front());
        std::string target = is_named ? type.meaning : "void";
        if (!is_named && type.pointee) target = declaration_of(*type.pointee);
        return fmt::format("{}{}*", type.pointee_const ? "const " : "", target);
    }
    if (type.form != Type::Form::scalar) {
        std::vector<std::string> members;
        members.reserve(type.members.size());
        for (const TypeMember& member : type.members) members.push_back(declaration_of(*member.type, member.name));
        return fmt::format("{}{{{}}}", type.form == Type::Form::union_of ? "union " : "", join(members, ", "));
    }
    if (!type.meaning.empty()) return type.meaning;
    if (type.kind == Kind::integer) return type.size == 1 ? "char" : fmt::format("b{}", 8 * type.size);
    const ElementType* const element = element_of(type);
    return element != nullptr ? std::string{element->spelling} : fmt::format("bytes[{}]", type.size);
}

}  // namespace

const ElementType* element_coded(std::uint8_t code, std::size_t bits) noexcept {
    const auto is_it = [&](const ElementType& each) { return each.code == code && 8 * each.size == bits; };
    const ElementType* const found = std::ranges::find_if(elements, is_it);
    return found != std::end(elements) ? found : nullptr;
}

const ElementType* element_of(const Type& type) noexcept {
    const ElementType* const found =
        std::ranges::find_if(elements, [&](const ElementType& each) { return is_made_of(type, each); });
    return found != std::end(elements) ? found : nullptr;
}

std::optional<int> conversions(const Type& pointer, const ElementType* element) noexcept {
    if (!pointer.pointee) return 2;
    const Type& pointee = *pointer.pointee;
    if (element == nullptr || pointee.size % element->size != 0) return std::nullopt;
    if (!is_made_of(pointee, *element) && element != &element_for(pointee)) return std::nullopt;
    return pointee.size == element->size ? 0 : 1;
}

std::optional<std::string> array_misfit(const Type& pointer, std::string_view spelling, const ArrayFacts& array) {
    const auto named = [&] { return spelling.empty() ? name_of(pointer) : std::string{spelling}; };
    if (!conversions(pointer, array.element)) {
        const ElementType& wanted = element_for(*pointer.pointee);
        // A struct of one integer may be a number in a format of its own.
        const bool converts = element_of(*pointer.pointee) != nullptr && pointer.pointee->members.size() != 1;
        return fmt::format("holds {}, but {} takes {}\nhint: {}view it as {} if its bytes are meant",
                           array.element != nullptr ? array.element->dtype : "elements of another type", named(),
                           wanted.dtype, converts ? "convert it, or " : "", wanted.dtype);
    }
    if (array.is_read_only && !pointer.pointee_const) {
        return fmt::format(
            "is read-only, but the kernel may write through {}\n"
            "hint: make the pointer const, or pass an array that can be written",
            named());
    }
    if (!array.is_contiguous) {
        return fmt::format("is not contiguous, and a kernel sees only its first address\nhint: {}",
                           pointer.pointee_const
                               ? "pass a contiguous copy"
                               : "pass a contiguous copy, and copy that back if the kernel writes it");
    }
    if (!pointer.pointee || array.count == 0) return std::nullopt;
    const Type& pointee = *pointer.pointee;
    if (!has_groups_of(pointee.size / array.element->size, array.shape)) {
        return fmt::format(
            "has {} in its last axis, but {} takes them in groups of {}{}",
            counted(array.shape.empty() ? 1 : static_cast<std::size_t>(array.shape.back()), "element"), named(),
            pointee.size / array.element->size,
            array.shape.size() > 1 ? "\nhint: flatten it, if a group is meant to run on into the next row" : "");
    }
    if (pointee.alignment > 1 && (array.address & (pointee.alignment - 1)) != 0) {
        return fmt::format("does not start at a multiple of {} bytes, as {} must\nhint: pass a copy", pointee.alignment,
                           named());
    }
    return std::nullopt;
}

std::string declaration_of(const Type& type, std::string_view name) {
    std::string text = name_of(type.innermost()) + (name.empty() ? "" : " ") + std::string{name};
    for (const Type* array = &type; array->element; array = array->element.get())
        text += fmt::format("[{}]", array->count());
    return text;
}

}  // namespace cuload::detail
