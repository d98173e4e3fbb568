#pragma once

#include <pthread.h>

#include "support/error.hpp"

namespace cuload::detail {

/// A shared mutex that lets a waiting writer in first. With `std::shared_mutex`, threads that launch in a
/// loop would keep a swap out for ever. So a thread must never take it shared twice.
class SwapLock {
public:
    SwapLock() = default;
    SwapLock(const SwapLock&) = delete;
    SwapLock& operator=(const SwapLock&) = delete;
    ~SwapLock() { ::pthread_rwlock_destroy(&lock_); }

    void lock() { refuse_reentry(::pthread_rwlock_wrlock(&lock_)); }
    void lock_shared() { refuse_reentry(::pthread_rwlock_rdlock(&lock_)); }
    void unlock() noexcept { ::pthread_rwlock_unlock(&lock_); }
    void unlock_shared() noexcept { unlock(); }

private:
    static void refuse_reentry(int error) {
        if (error == 0) return;
        fail(Cause::invalid_argument, "a plugin or its handle was used from inside its own swap",
             "a migration callback must work only on the bytes that it is given");
    }

    pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
};

}  // namespace cuload::detail
