#pragma once

#include <cuload/detail/type_info.hpp>
#include <new>
#include <utility>

// The initialisers below leave out braces and members on purpose, and must not warn in a user's build.
#pragma GCC system_header

// Finds the members of a host aggregate with no help from its author: one at a time is initialised from a probe,
// which notes the type that it is converted to, and can plant a marker that shows where the member lies.
// Structured bindings would be simpler, but fail to compile for types that must merely go unchecked.
// No constructor is called unless it is trivial or constexpr, since any other may exist only on the device.

namespace cuload::detail {

template <class T>
concept BuildsAsConstant = requires { typename std::bool_constant<(static_cast<void>(T{}), true)>; };

/// Whether a marker can be planted in a value that then becomes the member. An atomic cannot be moved there, and g++
/// fails to convert to a SIMD vector, which is none of these three kinds.
template <class T>
concept Markable = (std::is_scalar_v<T> || std::is_class_v<T> || std::is_union_v<T>) &&
                   (std::is_trivially_move_constructible_v<T> ||
                    (std::is_move_constructible_v<T> && std::is_trivially_destructible_v<T> && BuildsAsConstant<T>));

/// It converts straight to the member's type, or an array's element's, so no converting constructor ever runs.
struct Probe {
    /// What the member is to hold. They are as many, and as well aligned, as any member needs.
    void* bytes = nullptr;
    const TypeInfo* type = nullptr;

    template <Markable T>
    operator T();

    /// Ends the search at such a member, which would otherwise be mistaken for the first of its own members.
    template <class T>
        requires(!Markable<T>)
    operator T() = delete;
};

template <class Derived>
struct AnyBaseOf {
    template <class T>
        requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
    operator T() const noexcept;
};

/// Initialises the member at `Index` from its probe. Only macros can write the `{}` for each member before it.
/// g++ judges SIMD members wrongly in each of the two requirements, but never in both.
template <std::size_t Index>
struct Member {};

#define CULOAD_MEMBERS_1(index, ...)                                             \
    template <>                                                                  \
    struct Member<index> {                                                       \
        template <class T>                                                       \
        static constexpr bool exists = requires { T{__VA_ARGS__{}}; };           \
        template <class T>                                                       \
        static constexpr bool is_single = !requires { T{__VA_ARGS__{{}, {}}}; }; \
        template <class T>                                                       \
            requires requires(void* at, Probe& probe) {                          \
                T{__VA_ARGS__ probe};                                            \
                ::new (at) T{__VA_ARGS__ probe};                                 \
            }                                                                    \
        static void construct(void* storage, Probe* probes) {                    \
            ::new (storage) T{__VA_ARGS__ probes[index]};                        \
        }                                                                        \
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
inline constexpr std::size_t most_probes = 64;

template <class T, std::size_t... I>
CULOAD_LOCAL inline constexpr MemberSearch one_at_a_time[]{
    {&Member<I>::template construct<T>, Member<I>::template is_single<T>}..., {}};

/// For a type whose other members can be left to `{}`.
template <class T, std::size_t... I>
constexpr Members probe_each(std::index_sequence<I...>) noexcept {
    constexpr std::size_t count = sizeof...(I);
    if constexpr (count == most_probes) {
        return {one_at_a_time<T, I...>, count, false};
    } else if constexpr (requires { Member<count>::template construct<T>(nullptr, nullptr); }) {
        return probe_each<T>(std::make_index_sequence<count + 1>{});
    } else {
        return {one_at_a_time<T, I...>, count, !Member<count>::template exists<T>};
    }
}

template <class T, std::size_t... I>
    requires requires(void* at, Probe* probes) {
        T{probes[I]...};
        ::new (at) T{probes[I]...};
    }
void construct_from_probes(void* storage, Probe* probes) {
    ::new (storage) T{probes[I]...};
}

template <class T, std::size_t... I>
CULOAD_LOCAL inline constexpr MemberSearch all_at_once[]{
    {&construct_from_probes<T, I...>, /*is_single=*/I < sizeof...(I)}...};

/// For a type with a member that `{}` would construct by a call. Every member takes a probe, as does each element of
/// an array, or else none does.
template <class T, std::size_t... I>
constexpr Members probe_all(std::index_sequence<I...>) noexcept {
    constexpr std::size_t count = sizeof...(I);
    constexpr bool leaves_none =
        !requires(Probe* probes) { T{probes[I]..., probes[0]}; } && !requires(Probe* probes) { T{probes[I]..., {}}; };
    if constexpr (leaves_none && requires { construct_from_probes<T, I...>(nullptr, nullptr); }) {
        return {all_at_once<T, I...>, count, true};
    } else if constexpr (count == most_probes) {
        return {};
    } else {
        return probe_all<T>(std::make_index_sequence<count + 1>{});
    }
}

/// A search takes time by the type's size, so a larger one is checked only for that.
inline constexpr std::size_t most_bytes_searched = std::size_t{1} << 24;

template <class T>
constexpr Members members_of() noexcept {
    if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T> || !std::is_trivially_destructible_v<T> ||
                  sizeof(T) > most_bytes_searched) {
        return {};
    } else if constexpr (requires { T{AnyBaseOf<T>{}}; }) {
        return {};
    } else if constexpr (BuildsAsConstant<T>) {
        return probe_each<T>(std::index_sequence<>{});
    } else {
        return probe_all<T>(std::make_index_sequence<1>{});
    }
}

template <class T>
constexpr const TypeInfo* pointee_of() noexcept;

template <class T>
CULOAD_LOCAL inline constexpr TypeInfo type_info{spelling<T>(), sizeof(T),       alignof(T),
                                                 kind_of<T>(),  members_of<T>(), pointee_of<T>()};

template <class T>
constexpr const TypeInfo* pointee_of() noexcept {
    using Target = std::remove_cv_t<std::remove_all_extents_t<std::remove_pointer_t<T>>>;
    if constexpr (!std::is_pointer_v<T> || !std::is_object_v<Target>) {
        return nullptr;
    } else if constexpr (requires { sizeof(Target); }) {
        return &type_info<Target>;
    } else {
        return nullptr;
    }
}

template <Markable T>
Probe::operator T() {
    type = &type_info<T>;
    if constexpr (std::is_trivially_move_constructible_v<T>) {
        return static_cast<T&&>(*static_cast<T*>(bytes));
    } else {
        T value{};
        __builtin_memcpy(static_cast<void*>(__builtin_addressof(value)), bytes, sizeof(T));
        return value;
    }
}

}  // namespace cuload::detail
