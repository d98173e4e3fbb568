#pragma once

#include <cuload/detail/type_info.hpp>
#include <new>
#include <utility>

// The initialisers below leave out braces and members on purpose, and must not warn in a user's build.
#pragma GCC system_header

// Finds the members of a host aggregate with no help from its author: one at a time is initialised from a probe,
// which notes the type that it is converted to, and can plant a marker that shows where the member lies.
// Structured bindings would be simpler, but fail to compile for types that must merely go unchecked.
// It calls no constructor, since that may exist only on the device.

namespace cuload::detail {

/// Only one struct is followed from a parameter or a variable, as on the device. Or there might be no end to them.
enum class Place : bool { given, pointed_at };

/// Whether a marker can be planted in a value that then becomes the member. An atomic cannot be moved there, and g++
/// fails to convert to a SIMD vector, which is none of these three kinds. `__half2` has a copy constructor of its own.
template <class T>
concept Markable = (std::is_scalar_v<T> || std::is_class_v<T> || std::is_union_v<T>) &&
                   (std::is_trivially_move_constructible_v<T> ||
                    (std::is_move_constructible_v<T> && std::is_trivially_default_constructible_v<T>));

struct Probe {
    /// What the member is to hold. They are as many, and as well aligned, as any member needs.
    void* bytes = nullptr;
    const TypeInfo* type = nullptr;
};

/// It converts straight to the member's type, or an array's element's, so no converting constructor ever runs.
template <Place Where>
struct ProbeAt {
    Probe* probe;

    template <Markable T>
    operator T() const;

    /// Ends the search at such a member, which would otherwise be mistaken for the first of its own members.
    template <class T>
        requires(!Markable<T>)
    operator T() const = delete;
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
        template <class T, Place Where>                                          \
            requires requires(void* at, ProbeAt<Where>& probe) {                 \
                T{__VA_ARGS__ probe};                                            \
                ::new (at) T{__VA_ARGS__ probe};                                 \
            }                                                                    \
        static void construct(void* storage, Probe* probes) {                    \
            ProbeAt<Where> probe{probes + (index)};                              \
            ::new (storage) T{__VA_ARGS__ probe};                                \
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

template <class T, Place Where, std::size_t... I>
CULOAD_LOCAL inline constexpr MemberSearch one_at_a_time[]{
    {&Member<I>::template construct<T, Where>, Member<I>::template is_single<T>}..., {}};

/// For a type whose other members can be left to `{}`.
template <class T, Place Where, std::size_t... I>
constexpr Members probe_each(std::index_sequence<I...>) noexcept {
    constexpr std::size_t count = sizeof...(I);
    if constexpr (count == most_probes) {
        return {one_at_a_time<T, Where, I...>, count, false};
    } else if constexpr (requires { Member<count>::template construct<T, Where>(nullptr, nullptr); }) {
        return probe_each<T, Where>(std::make_index_sequence<count + 1>{});
    } else {
        return {one_at_a_time<T, Where, I...>, count, !Member<count>::template exists<T>};
    }
}

template <class T, Place Where, std::size_t... I>
    requires requires(void* at, ProbeAt<Where>* each) {
        T{each[I]...};
        ::new (at) T{each[I]...};
    }
void construct_from_probes(void* storage, Probe* probes) {
    ProbeAt<Where> each[]{{probes + I}...};
    ::new (storage) T{each[I]...};
}

template <class T, Place Where, std::size_t... I>
CULOAD_LOCAL inline constexpr MemberSearch all_at_once[]{
    {&construct_from_probes<T, Where, I...>, /*is_single=*/I < sizeof...(I)}...};

/// For a type in which `{}` would run code. Every member takes a probe, as does each element of an array, or else none
/// does.
template <class T, Place Where, std::size_t... I>
constexpr Members probe_all(std::index_sequence<I...>) noexcept {
    constexpr std::size_t count = sizeof...(I);
    constexpr bool leaves_none = !requires(ProbeAt<Where>* each) { T{each[I]..., each[0]}; } &&
                                 !requires(ProbeAt<Where>* each) { T{each[I]..., {}}; };
    if constexpr (leaves_none && requires { construct_from_probes<T, Where, I...>(nullptr, nullptr); }) {
        return {all_at_once<T, Where, I...>, count, true, true};
    } else if constexpr (count == most_probes) {
        return {};
    } else {
        return probe_all<T, Where>(std::make_index_sequence<count + 1>{});
    }
}

/// A search takes time by the type's size, so a larger one is checked only for that.
inline constexpr std::size_t most_bytes_searched = std::size_t{1} << 24;

template <class T, Place Where>
constexpr Members members_of() noexcept {
    if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T> || !std::is_trivially_destructible_v<T> ||
                  sizeof(T) > most_bytes_searched) {
        return {};
    } else if constexpr (requires { T{AnyBaseOf<T>{}}; }) {
        return {};
    } else if constexpr (std::is_trivially_default_constructible_v<T> && requires { T{}; }) {
        return probe_each<T, Where>(std::index_sequence<>{});
    } else if constexpr (constexpr Members all = probe_all<T, Where>(std::make_index_sequence<1>{}); all.complete) {
        return all;
    } else if constexpr (std::is_trivially_copyable_v<T> &&
                         requires { typename std::bool_constant<(static_cast<void>(T{}), true)>; }) {
        return probe_each<T, Where>(std::index_sequence<>{});  // what runs is all known while compiling
    } else {
        return {};
    }
}

/// To ask a template's size instantiates it, which may be an error if its arguments are incomplete.
template <class T>
struct Completeness : std::bool_constant<(requires {
    sizeof(T); })> {};

template <class T, class... Arguments>
constexpr bool is_complete_with() noexcept {
    if constexpr ((Completeness<std::remove_cv_t<Arguments>>::value && ...)) {
        return requires { sizeof(T); };
    } else {
        return false;
    }
}

template <template <class...> class Template, class... Arguments>
struct Completeness<Template<Arguments...>>
    : std::bool_constant<is_complete_with<Template<Arguments...>, Arguments...>()> {};

template <template <class, std::size_t> class Template, class Element, std::size_t Count>
struct Completeness<Template<Element, Count>>
    : std::bool_constant<is_complete_with<Template<Element, Count>, Element>()> {};

template <class T, Place Where>
constexpr TypeInfo describe_type() noexcept;

template <class T, Place Where = Place::given>
CULOAD_LOCAL inline constexpr TypeInfo type_info = describe_type<T, Where>();

template <class T, Place Where>
constexpr TypeInfo describe_type() noexcept {
    TypeInfo info{spelling<T>(), sizeof(T), alignof(T), kind_of<T>(), members_of<T, Where>()};
    using Target = std::remove_pointer_t<T>;
    using Element = std::remove_cv_t<std::remove_all_extents_t<Target>>;
    if constexpr (std::is_pointer_v<T> && std::is_object_v<Element> &&
                  (Where == Place::given || std::is_scalar_v<Element>)) {
        if constexpr (Completeness<Element>::value) {
            info.pointee = &type_info<Element, Place::pointed_at>;
            if constexpr (!std::is_unbounded_array_v<Target>) info.stride = sizeof(Target);
        }
    }
    return info;
}

/// The result is built in its place, so the copy constructor is never called.
template <class T>
T default_then_bytes(const void* bytes) {
    T value;
    __builtin_memcpy(static_cast<void*>(__builtin_addressof(value)), bytes, sizeof(T));
    return value;
}

template <Place Where>
template <Markable T>
ProbeAt<Where>::operator T() const {
    probe->type = &type_info<T, Where>;
    if constexpr (std::is_trivially_move_constructible_v<T>) {
        return static_cast<T&&>(*static_cast<T*>(probe->bytes));
    } else {
        return default_then_bytes<T>(probe->bytes);
    }
}

}  // namespace cuload::detail
