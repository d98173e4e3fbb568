#pragma once

#include <mutex>
#include <optional>

namespace cuload::detail {

/// A value computed on first use, from any thread. A computation that throws is tried again next time.
template <class T>
class Lazy {
public:
    template <class Compute>
    const T& get(Compute compute) const {
        const std::lock_guard lock{mutex_};
        if (!value_) value_.emplace(compute());
        return *value_;
    }

private:
    mutable std::mutex mutex_;
    mutable std::optional<T> value_;
};

/// The process's one `T`. It is never destroyed, so the destructors of a program's statics can still use it.
template <class T>
T& immortal() {
    static T* const instance = new T;
    return *instance;
}

}  // namespace cuload::detail
