#pragma once

#include <cuload/detail/api.hpp>
#include <initializer_list>
#include <span>
#include <type_traits>

namespace cuload::detail {

/// What `<<<>>>` and `cudaMemcpy` copy as bytes. `__half2` and `__nv_bfloat162` have copy constructors of their own,
/// which do just that, and a union of them has none at all. What owns something, or has a virtual table, does not pass.
template <class T>
inline constexpr bool copies_as_bytes =
    std::is_trivially_copyable_v<T> ||
    (std::is_trivially_destructible_v<T> && (std::is_copy_constructible_v<T> || std::is_aggregate_v<T>) &&
     !std::is_polymorphic_v<T>);

template <class From, class To>
concept Widens = requires(From&& from) { std::type_identity_t<To[]>{static_cast<From&&>(from)}; };

/// Never defined: calling it while compiling is the error.
void kernel_argument_does_not_fit_its_parameter();

/// An arithmetic kernel argument, under the rules of brace initialisation: nothing that could narrow
/// converts, except an `int` constant that fits.
template <class T>
struct Number {
    template <Widens<T> From>
    constexpr Number(From&& from) : value(static_cast<From&&>(from)) {}

    template <class From>
        requires(std::is_same_v<From, int> && !Widens<int, T>)
    consteval Number(From constant) : value(static_cast<T>(constant)) {
        if (static_cast<long double>(value) != constant) kernel_argument_does_not_fit_its_parameter();
    }

    T value;
};

template <class T>
using Argument = std::conditional_t<std::is_arithmetic_v<T>, Number<T>, T>;

/// The nodes that a new one waits for: `{}`, `{a, b}` or any contiguous range.
struct Dependencies {
    Dependencies() = default;
    Dependencies(std::initializer_list<CUgraphNode_st*> list) noexcept : nodes{list} {}

    template <class Range>
        requires std::is_constructible_v<std::span<CUgraphNode_st* const>, const Range&>
    Dependencies(const Range& range) noexcept : nodes{range} {}

    std::span<CUgraphNode_st* const> nodes;
};

}  // namespace cuload::detail
