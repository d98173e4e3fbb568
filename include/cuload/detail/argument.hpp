#pragma once

#include <type_traits>

namespace cuload::detail {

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

}  // namespace cuload::detail
