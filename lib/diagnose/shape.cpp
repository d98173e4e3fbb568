#include "diagnose/shape.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace cuload::detail {
namespace {

using Form = Type::Form;

bool is_whole_number(const Type& type) { return type.kind != Kind::compound && type.kind != Kind::floating; }
bool is_small_float(const Type& type) { return type.kind == Kind::compound && !type.meaning.empty(); }
bool is_byte(const Type& type) { return type.size == 1 && is_whole_number(type) && type.meaning != "bool"; }

/// The scalar or union that lies at an offset, and how far into it that is. Null for padding.
struct Leaf {
    const Type* type = nullptr;
    std::size_t within = 0;
    bool is_bitfield = false;
    bool is_element = false;

    bool is_unknown() const { return type != nullptr && (is_bitfield || type->is_opaque()); }
    bool is_a_byte() const { return type != nullptr && is_byte(*type); }
};

Leaf leaf_at(const Type& type, std::size_t offset) {
    if (type.element) {
        Leaf leaf = type.element->size == 0 ? Leaf{} : leaf_at(*type.element, offset % type.element->size);
        leaf.is_element |= leaf.type == type.element.get();
        return leaf;
    }
    if (type.form != Form::structure) return {&type, offset};
    for (const TypeMember& member : type.members) {
        if (offset < member.offset || offset - member.offset >= member.size()) continue;
        return member.bits != 0 ? Leaf{member.type.get(), 0, true} : leaf_at(*member.type, offset - member.offset);
    }
    return {};
}

/// Up to where the type is sure to look the same every `stride` bytes from this offset on.
std::size_t repeats_until(const Type& type, std::size_t offset, std::size_t stride) {
    if (type.is_opaque() || (type.element && (type.element->size == 0 || stride % type.element->size == 0)))
        return type.size;
    if (type.element) {
        const std::size_t within = offset % type.element->size;
        return offset - within + repeats_until(*type.element, within, stride);
    }
    for (const TypeMember& member : type.members) {
        if (offset >= member.offset && offset - member.offset < member.size())
            return member.offset + repeats_until(*member.type, offset - member.offset, stride);
    }
    return 0;
}

/// For two scalars that start at the same place.
bool stands_for(const Type& given, const Type& device) {
    if (is_small_float(device) && is_small_float(given)) return given.meaning == device.meaning;
    // Without CUDA's headers, a host keeps a half in an integer, and two in a wider one.
    if (is_small_float(device))
        return is_whole_number(given) && (given.size == device.size || given.kind == Kind::unsigned_integer);
    if (is_small_float(given)) return is_whole_number(device) && given.size == device.size;
    if (device.kind == Kind::function_pointer && given.pointee && !is_byte(*given.pointee)) return false;
    if (given.kind == Kind::function_pointer && device.pointee) return false;
    return given.size == device.size && (given.kind == Kind::floating) == (device.kind == Kind::floating);
}

/// Whether pointers to the two may differ in their stride, as those to `float` and to `float4` do.
bool is_element_of(const Type& small, const Type& large) {
    if (small.size == 0 || large.size % small.size != 0) return false;
    if (small.size == large.size) return true;
    if (large.element) return is_element_of(small, *large.element);
    if (large.members.size() == 1 && large.members.front().size() == large.size)
        return is_element_of(small, *large.members.front().type);
    if (small.element || small.form == Form::structure) return false;
    if (large.form != Form::structure) return large.is_opaque();
    const Leaf first = leaf_at(large, 0);
    return first.is_unknown() || (first.type != nullptr && first.type->size == small.size);
}

class Comparison {
public:
    Comparison(const Type& given, std::string_view whose, std::size_t& looks)
        : given_{given}, whose_{whose}, looks_{looks} {}

    std::optional<std::string> run(const Type& device) {
        for (std::size_t start = 0; device.size != 0 && start < given_.size && has_time(); start += device.size) {
            start_ = start;
            if (const std::optional<Finding> found = visit(device, start)) {
                const std::string& path = found->path;
                return (path.empty() ? "it" : "field '" + path.substr(path.starts_with('.') ? 1 : 0) + "'") +
                       found->text;
            }
        }
        return std::nullopt;
    }

private:
    struct Finding {
        std::string text;
        std::string path{};
    };

    /// A few bytes of a record can describe a great many scalars.
    bool has_time() const { return looks_ < std::size_t{1} << 20; }
    Leaf given_at(std::size_t offset) const { return leaf_at(given_, offset % given_.size); }

    std::optional<Finding> visit(const Type& device, std::size_t offset) {
        ++looks_;
        if (device.element) return visit_elements(device, offset);
        if (device.form != Form::structure) return compare(device, offset);
        for (std::size_t i = 0; i < device.members.size() && has_time(); ++i) {
            const TypeMember& member = device.members[i];
            const TypeRef type = member.bits == 0 ? member.type : make_type({.size = member.size()});
            if (std::optional<Finding> found = visit(*type, offset + member.offset)) {
                found->path.insert(0, '.' + (member.name.empty() ? std::to_string(i) : member.name));
                return found;
            }
        }
        return std::nullopt;
    }

    /// Where both sides are arrays, one element tells for all.
    std::optional<Finding> visit_elements(const Type& array, std::size_t offset) {
        const std::size_t stride = array.element->size;
        const auto next_after = [&](std::size_t i) {
            const std::size_t at = (offset + i * stride) % given_.size;
            const std::size_t end = std::max(at, repeats_until(given_, at, stride));
            return i + std::max<std::size_t>((end - at) / stride, 1);
        };
        // Past this, the other side has come round to where it was.
        const std::size_t count =
            stride == 0 ? 0 : std::min(array.count(), given_.size / std::gcd(stride, given_.size));
        for (std::size_t i = 0; i < count && has_time(); i = next_after(i)) {
            if (std::optional<Finding> found = visit(*array.element, offset + i * array.element->size)) {
                found->path.insert(0, fmt::format("[{}]", i));
                return found;
            }
        }
        return std::nullopt;
    }

    std::optional<Finding> compare(const Type& device, std::size_t offset) {
        const Leaf leaf = given_at(offset);
        if (device.size == 0 || leaf.is_unknown()) return std::nullopt;
        const auto differs = [&](const std::string& other) {
            return Finding{fmt::format(" is a {} at offset {}, where {} has {}", describe(device), offset - start_,
                                       whose_, other)};
        };
        if (device.is_opaque()) {
            // Of a union or a bitfield, it is only sure that it is no part of a larger float.
            const bool is_cut =
                leaf.type != nullptr && leaf.type->kind == Kind::floating && leaf.type->size > device.size;
            return is_cut ? std::optional{differs("a " + describe(*leaf.type))} : std::nullopt;
        }
        // A gap in an annotation may be a member that it does not list.
        if (leaf.type == nullptr) return given_.from_compiler ? std::optional{differs("padding")} : std::nullopt;
        const Type& given = *leaf.type;
        const Leaf last = given_at(offset + device.size - 1);
        if (is_byte(given) && (leaf.is_element || &given == &given_) && (last.is_a_byte() || last.is_unknown()))
            return std::nullopt;
        if ((leaf.within != 0 && !is_small_float(device)) || !stands_for(given, device))
            return differs("a " + describe(given));
        return device.pointee && given.pointee ? compare_pointees(*device.pointee, *given.pointee) : std::nullopt;
    }

    std::optional<Finding> compare_pointees(const Type& device, const Type& given) {
        if (is_byte(given.innermost()) || given.size == 0) return std::nullopt;
        const std::optional<std::string> inside = Comparison{given, whose_, looks_}.run(device);
        if (strides_agree(device, given) && !inside) return std::nullopt;
        const bool has_detail = inside && (device.form != Form::scalar || given.form != Form::scalar || device.pointee);
        return Finding{fmt::format(" points at a {}, and {} at a {}{}", describe(device), whose_, describe(given),
                                   has_detail ? "; there, " + *inside : "")};
    }

    const Type& given_;
    std::string_view whose_;
    std::size_t& looks_;
    /// Of the device's element that is being compared.
    std::size_t start_ = 0;
};

}  // namespace

std::string describe(const Type& type) {
    if (type.element) return fmt::format("{}-byte array", type.size);
    const bool has_name = is_small_float(type) || type.meaning == "bool";
    return fmt::format("{}-byte {}", type.size, has_name ? std::string_view{type.meaning} : to_string(type.kind));
}

bool strides_agree(const Type& a, const Type& b) { return is_element_of(a, b) || is_element_of(b, a); }

std::optional<std::string> shape_difference(const Type& device, const Type& given, std::string_view whose) {
    std::size_t looks = 0;
    return Comparison{given.innermost(), whose, looks}.run(device.innermost());
}

}  // namespace cuload::detail
