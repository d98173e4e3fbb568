#pragma once

#include <cuload/detail/type_info.hpp>
#include <new>
#include <utility>

// The initialisers below leave out braces and members on purpose, and must not warn in a user's build.
#pragma GCC system_header

// Finds the members of a host aggregate with no help from its author: one at a time is initialised from a probe,
// which notes the type that it is converted to, and can plant a marker that shows where the member lies.
// Structured bindings would be simpler, but fail to compile for types that must merely go unchecked.

namespace cuload::detail {

/// Repeated, it is a valid value of every scalar type, `bool` included.
inline constexpr unsigned char marker_byte = 1;

/// Whether a marker can be planted in a value that then becomes the member. An atomic cannot be moved there, and g++
/// fails to convert to a SIMD vector, which is none of these three kinds.
template <class T>
concept Markable = std::is_default_constructible_v<T> && std::is_move_constructible_v<T> &&
                   (std::is_scalar_v<T> || std::is_class_v<T> || std::is_union_v<T>);

/// It converts straight to the member's type, or an array's element's, so no converting constructor ever runs.
struct Probe {
    bool marked = false;
    const TypeInfo* type = nullptr;

    template <Markable T>
    operator T();

    /// Ends the search at such a member, which would otherwise be mistaken for the first of its own members.
    template <class T>
        requires(std::is_default_constructible_v<T> && !Markable<T>)
    operator T() = delete;
};

template <class Derived>
struct AnyBaseOf {
    template <class T>
        requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
    operator T() const noexcept;
};

/// Initialises the member at `Index` from the probe. Only macros can write the `{}` for each member before it.
/// g++ judges SIMD members wrongly in each of the two requirements, but never in both.
template <std::size_t Index>
struct Member {};

#define CULOAD_MEMBERS_1(index, ...)                                   \
    template <>                                                        \
    struct Member<index> {                                             \
        template <class T>                                             \
        static constexpr bool exists = requires { T{__VA_ARGS__{}}; }; \
        template <class T>                                             \
            requires requires(void* at, Probe& probe) {                \
                T{__VA_ARGS__ probe};                                  \
                ::new (at) T{__VA_ARGS__ probe};                       \
            }                                                          \
        static void construct(void* storage, Probe& probe) {           \
            ::new (storage) T{__VA_ARGS__ probe};                      \
        }                                                              \
    };
#define CULOAD_MEMBERS_2(index, ...) CULOAD_MEMBERS_1(index, __VA_ARGS__) CULOAD_MEMBERS_1(index + 1, __VA_ARGS__{}, )
#define CULOAD_MEMBERS_4(index, ...) \
    CULOAD_MEMBERS_2(index, __VA_ARGS__) CULOAD_MEMBERS_2(index + 2, __VA_ARGS__{}, {}, )
#define CULOAD_MEMBERS_8(index, ...) \
    CULOAD_MEMBERS_4(index, __VA_ARGS__) CULOAD_MEMBERS_4(index + 4, __VA_ARGS__{}, {}, {}, {}, )
#define CULOAD_EIGHT_ {}, {}, {}, {}, {}, {}, {}, {},
#define CULOAD_MEMBERS_16(index, ...) \
    CULOAD_MEMBERS_8(index, __VA_ARGS__) CULOAD_MEMBERS_8(index + 8, __VA_ARGS__ CULOAD_EIGHT_)
#define CULOAD_MEMBERS_32(index, ...) \
    CULOAD_MEMBERS_16(index, __VA_ARGS__) CULOAD_MEMBERS_16(index + 16, __VA_ARGS__ CULOAD_EIGHT_ CULOAD_EIGHT_)
CULOAD_MEMBERS_32(0, )
CULOAD_MEMBERS_32(32, CULOAD_EIGHT_ CULOAD_EIGHT_ CULOAD_EIGHT_ CULOAD_EIGHT_)
inline constexpr std::size_t max_members = 64;

template <class T, std::size_t... I>
CULOAD_LOCAL inline constexpr Members::Construct constructors[]{&Member<I>::template construct<T>..., nullptr};

template <class T, std::size_t... I>
constexpr Members probe_members(std::index_sequence<I...>) noexcept {
    constexpr std::size_t count = sizeof...(I);
    if constexpr (count == max_members) {
        return {count, false, constructors<T, I...>};
    } else if constexpr (requires(Probe& probe) { Member<count>::template construct<T>(nullptr, probe); }) {
        return probe_members<T>(std::make_index_sequence<count + 1>{});
    } else {
        return {count, !Member<count>::template exists<T>, constructors<T, I...>};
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

template <class T>
CULOAD_LOCAL inline constexpr TypeInfo type_info{spelling<T>(), sizeof(T), alignof(T), kind_of<T>(), members_of<T>()};

template <Markable T>
Probe::operator T() {
    type = &type_info<T>;
    T value = T();
    __builtin_memset(static_cast<void*>(__builtin_addressof(value)), marked ? marker_byte : 0, sizeof(T));
    return value;
}

}  // namespace cuload::detail
