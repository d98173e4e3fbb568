#pragma once

#include <cuload/symbols.hpp>
#include <map>

namespace cuload::detail {

using TypeRef = Handle<const Type>;

struct TypeMember {
    /// Empty for an anonymous union. A member whose name was not recorded has a number.
    std::string name{};
    std::size_t offset = 0;
    TypeRef type{};
    /// Of a bitfield: its width, and where it starts in the byte at `offset`.
    std::size_t bits = 0;
    std::size_t first_bit = 0;
    /// Of one that is inherited: its name after those of the bases that it comes through, as in `Shape.size`.
    std::string origin{};

    std::size_t size() const noexcept;
};

struct TypeFacts {
    enum class Form { scalar, structure, union_of, array };

    /// What cannot be looked into counts as a scalar, of `Kind::compound`.
    Form form = Form::scalar;
    std::size_t size = 0;
    /// The compiler does not tell it, and then it is the least that is sure.
    std::size_t alignment = 0;
    Kind kind = Kind::compound;
    /// What tells a scalar from others of its kind and size: `bool`, `__half`, or what a pointer points at.
    std::string meaning{};
    std::map<std::string, std::uint64_t> enumerators{};
    /// With those of its bases and anonymous structs.
    std::vector<TypeMember> members{};
    /// Only of an array.
    TypeRef element{};
    /// Nothing is left out, as it may be in an annotation.
    bool from_compiler = false;
    /// Of a pointer, where it is known: what it points at. A pointer within a struct that is itself pointed at leads to
    /// no struct, so there are no cycles.
    TypeRef pointee{};
    bool pointee_const = false;
    /// Only of a whole variable or parameter: each struct, member and enumerator that its pointers can lead to, however
    /// far, by its name. The number stands for its size, its place and type, or its value.
    std::map<std::string, std::uint64_t> beyond{};
};

/// A C++ type, of which a `Layout` is the flat view. It never changes, and types share their parts.
struct Type : Counted, TypeFacts {
    /// Throws `damaged` for a type that cannot be, or that is too intricate to walk through.
    explicit Type(TypeFacts facts);

    /// Of an array's elements.
    std::size_t count() const noexcept { return element->size == 0 ? 0 : size / element->size; }
    /// Nothing is known of it but its size.
    bool is_opaque() const noexcept {
        return form != Form::structure && !element && kind == Kind::compound && meaning.empty();
    }
    /// Itself, unless it is an array, however many dimensions that has.
    const Type& innermost() const noexcept { return element ? element->innermost() : *this; }

private:
    std::size_t depth_ = 0;
    std::size_t parts_ = 1;
};

inline std::size_t TypeMember::size() const noexcept { return bits == 0 ? type->size : (first_bit + bits + 7) / 8; }

TypeRef make_type(TypeFacts facts);
/// An array of `size` bytes.
TypeRef array_of(const TypeRef& element, std::size_t size);

/// With the members of its anonymous unions in their place.
std::vector<TypeMember> named_members(const TypeFacts& type);

/// Whether a path among `Layout::scalars` ends in a number, for want of the member's name.
bool is_unnamed(std::string_view path) noexcept;

/// Of the type, or of its elements. `scalars` ends when it has about `most_scalars`.
Layout layout_of(const Type& type, std::size_t most_scalars = std::size_t{1} << 18);

/// Sets a parameter's type, and what follows from it.
void set_type(Parameter& parameter, const TypeRef& type, std::size_t most_scalars = std::size_t{1} << 18);

/// Whether the same bytes mean the same in both, member names included. An enum may gain and lose enumerators,
/// as long as no value gets another name.
bool is_same_type(const Type& a, const Type& b);
/// The name of something that the pointers of both lead to, and that is laid out otherwise.
std::optional<std::string> change_beyond(const TypeRef& a, const TypeRef& b);
bool is_same_member(const TypeMember& a, const TypeMember& b);

}  // namespace cuload::detail
