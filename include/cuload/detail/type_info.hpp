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

/// The leading members of an aggregate that take a probe; see members.hpp.
struct Members {
    using Construct = void (*)(void* storage, Probe& probe);

    std::size_t count = 0;
    /// Whether those are all of them.
    bool complete = false;
    /// One for each. Null for a type that cannot be looked into.
    const Construct* construct = nullptr;
};

struct TypeInfo {
    const char* spelling = nullptr;
    std::size_t size = 0;
    std::size_t alignment = 0;
    Kind kind = Kind::compound;
    Members members{};
};

}  // namespace cuload::detail
