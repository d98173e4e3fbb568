#pragma once

#include <atomic>
#include <memory>

#include "platform/process.hpp"

namespace cuload::detail {

/// A value computed on first use, from any thread. A computation that throws is tried again next time.
/// It holds no lock, so neither a log sink nor a fork can hang on it; threads that race each compute, and one wins.
template <class T>
class Lazy {
public:
    Lazy() = default;
    Lazy(const Lazy&) = delete;
    Lazy& operator=(const Lazy&) = delete;
    ~Lazy() { delete value_.load(); }

    bool has_value() const noexcept { return value_.load(std::memory_order_acquire) != nullptr; }

    template <class Compute>
    const T& get(Compute compute) const {
        const T* known = value_.load(std::memory_order_acquire);
        if (known != nullptr) return *known;
        std::unique_ptr<const T> fresh{new T(compute())};
        return value_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
    }

private:
    mutable std::atomic<const T*> value_ = nullptr;
};

/// The process's one `T`. It is never destroyed, so the destructors of a program's statics can still use it.
template <class T>
T& immortal() {
    static T* const instance = new T;
    return *instance;
}

/// As `immortal`, but a forked child gets a new one: for state that counts on the parent's threads and locks.
template <class T>
T& per_process() {
    struct Instance {
        int process;
        const Instance* inherited;
        T value{};
    };
    static std::atomic<Instance*> instance = nullptr;
    Instance* known = instance.load();
    if (known != nullptr && known->process == process_id()) return known->value;
    std::unique_ptr<Instance> fresh{new Instance{process_id(), known}};
    return instance.compare_exchange_strong(known, fresh.get()) ? fresh.release()->value : known->value;
}

}  // namespace cuload::detail
