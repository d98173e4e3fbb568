#pragma once
// The initialisers below leave out braces and members on purpose, and must not warn in a user's build.
#pragma GCC system_header

#include <cstddef>
#include <cuload/detail/type_info.hpp>
#include <new>
#include <utility>

// Finds the members of a host aggregate with no help from its author: each is initialised from a probe,
// which notes the type that it is converted to, and can plant a marker that shows where the member lies.
// Structured bindings would be simpler, but fail to compile for types that must merely go unchecked.

namespace cuload::detail {

inline constexpr std::size_t max_members = 64;
/// Repeated, it is a valid value of every scalar type, `bool` included.
inline constexpr unsigned char marker_byte = 1;

struct Probe {
    bool marked = false;
    Kind kind = Kind::compound;
    std::size_t size = 0;

    template <class T>
        requires(kind_of<T>() != Kind::compound)
    operator T() noexcept {
        kind = kind_of<T>();
        size = sizeof(T);
        T value{};
        if (marked) __builtin_memset(&value, marker_byte, sizeof(T));
        return value;
    }
};

template <class Derived>
struct AnyBaseOf {
    template <class T>
        requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
    operator T() const noexcept;
};

struct Members {
    /// The leading members that take a probe.
    std::size_t count = 0;
    /// Whether those are all of them.
    bool complete = false;
    void (*construct)(void* storage, Probe* probes) = nullptr;
};

template <class T, std::size_t... I>
constexpr Members probe_members(std::index_sequence<I...>) noexcept {
    constexpr std::size_t count = sizeof...(I);
    if constexpr (count < max_members && requires(Probe* probes) { T{{probes[I]}..., {probes[count]}}; }) {
        return probe_members<T>(std::make_index_sequence<count + 1>{});
    } else {
        constexpr bool more = requires(Probe* probes) { T{{probes[I]}..., {}}; };
        return {count, !more, [](void* storage, [[maybe_unused]] Probe* probes) { ::new (storage) T{{probes[I]}...}; }};
    }
}

template <class T>
constexpr Members members_of() noexcept {
    if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T>) {
        return {};
    } else if constexpr (!requires { T{}; } || requires { T{AnyBaseOf<T>{}}; }) {
        return {};
    } else {
        return probe_members<T>(std::index_sequence<>{});
    }
}

}  // namespace cuload::detail
