#pragma once

#include <cstddef>
#include <cuload/symbols.hpp>
#include <type_traits>

namespace cuload::detail {

template <class T>
constexpr Kind kind_of() noexcept {
    if constexpr (std::is_floating_point_v<T>) {
        return Kind::floating;
    } else if constexpr (std::is_pointer_v<T>) {
        return std::is_function_v<std::remove_pointer_t<T>> ? Kind::function_pointer : Kind::pointer;
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<std::remove_cv_t<T>, char>) {
        return Kind::integer;
    } else if constexpr (std::is_integral_v<T>) {
        return std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer;
    } else {
        return Kind::compound;
    }
}

/// Whether a host value may stand for what PTX declares. Signs are not compared: compilers lose them.
constexpr bool agrees(Kind kind, std::size_t size, Scalar declared) noexcept {
    if (declared == Scalar::unknown || kind == Kind::compound) return true;
    // Halves have no host type, so they travel as 16-bit integers.
    if (declared == Scalar::f16) return size == 2;
    if (kind != Kind::floating) return declared != Scalar::f32 && declared != Scalar::f64;
    return declared == (size == sizeof(float) ? Scalar::f32 : Scalar::f64);
}

/// A string with `T`'s name in it, without RTTI.
template <class T>
constexpr const char* spelling() noexcept {
    return __PRETTY_FUNCTION__;
}

struct Probe;

/// How to find one member of an aggregate; see members.hpp.
struct MemberSearch {
    /// Builds the aggregate, with the probe of this member's number in it.
    void (*construct)(void* storage, Probe* probes) = nullptr;
    /// It is known to be no array.
    bool is_single = false;
};

/// The leading members of an aggregate that take a probe. None for a type that cannot be looked into.
struct Members {
    const MemberSearch* searches = nullptr;
    std::size_t count = 0;
    /// Whether those are all of them.
    bool complete = false;
    /// Each element of an array counts as a member.
    bool by_element = false;
};

struct TypeInfo {
    const char* spelling = nullptr;
    std::size_t size = 0;
    std::size_t alignment = 0;
    Kind kind = Kind::compound;
    Members members{};
    /// Of a pointer to a complete type. For a pointer to an array, this is the array's element.
    const TypeInfo* pointee = nullptr;
    /// Of all that it points at, or 0 for an array of no known length.
    std::size_t stride = 0;
};

}  // namespace cuload::detail
