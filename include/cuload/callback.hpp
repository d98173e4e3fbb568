#pragma once

#include <cuload/detail/handle.hpp>
#include <type_traits>

namespace cuload {

template <class Signature>
class Callback;

/// Holds any callable, as `std::function` does, without the cost of <functional>. Copies share the callable.
template <class Result, class... Args>
class Callback<Result(Args...)> {
public:
    Callback() = default;

    template <class F>
        requires(!std::is_same_v<F, Callback> && std::is_invocable_r_v<Result, F&, Args...>)
    Callback(F function) {
        // A null pointer or an empty `std::function` makes an empty callback.
        if constexpr (std::is_constructible_v<F, std::nullptr_t> && std::is_constructible_v<bool, F&>) {
            if (!static_cast<bool>(function)) return;
        }
        target_ = detail::Handle<Target>{new Holder<F>{static_cast<F&&>(function)}};
    }

    explicit operator bool() const noexcept { return static_cast<bool>(target_); }
    Result operator()(Args... args) const { return target_->call(args...); }

private:
    struct Target : detail::Counted {
        virtual Result call(Args... args) = 0;
    };

    template <class F>
    struct Holder final : Target {
        explicit Holder(F callable) : function{static_cast<F&&>(callable)} {}
        Result call(Args... args) override { return static_cast<Result>(function(args...)); }
        F function;
    };

    detail::Handle<Target> target_;
};

}  // namespace cuload
