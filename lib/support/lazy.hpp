#pragma once

#include <atomic>
#include <memory>

#include "platform/process.hpp"
#include "support/unload.hpp"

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

/// The process's one `T`. The destructors of a program's statics can still use it, since it is destroyed only if cuload
/// is unloaded.
template <class T>
T& immortal() {
    static std::atomic<T*> instance = nullptr;
    T* known = instance.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    std::unique_ptr<T> fresh{new T};
    if (!instance.compare_exchange_strong(known, fresh.get())) return *known;
    known = fresh.release();
    on_unload([] { delete instance.exchange(nullptr); });
    return *known;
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
    if (!instance.compare_exchange_strong(known, fresh.get())) return known->value;
    known = fresh.release();
    on_unload([] {
        if (const Instance* const own = instance.exchange(nullptr); own != nullptr && own->process == process_id())
            delete own;
    });
    return known->value;
}

}  // namespace cuload::detail
