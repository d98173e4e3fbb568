#pragma once

#include <pthread.h>

namespace cuload::detail {

/// Keeps handles from being used while a plugin is swapped. A device has one for all of its plugins, since they may
/// share variables, and a swap waits for all of the device's work anyway.
///
/// It lets a waiting writer in first: with `std::shared_mutex`, threads that launch in a loop would keep a swap out
/// for ever. So a thread must never take it shared twice.
class SwapLock {
public:
    SwapLock() = default;
    SwapLock(const SwapLock&) = delete;
    SwapLock& operator=(const SwapLock&) = delete;
    ~SwapLock() { ::pthread_rwlock_destroy(&lock_); }

    /// False, and not taken again, if this very thread is swapping.
    bool enter() noexcept { return ::pthread_rwlock_wrlock(&lock_) == 0; }
    bool enter_shared() noexcept { return ::pthread_rwlock_rdlock(&lock_) == 0; }

    struct Leave {
        void operator()(SwapLock* lock) const noexcept { ::pthread_rwlock_unlock(&lock->lock_); }
    };

private:
    pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace cuload::detail
