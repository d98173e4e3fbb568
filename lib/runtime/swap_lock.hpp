#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "support/log.hpp"

namespace cuload::detail {

/// Keeps handles from being used while a plugin is swapped. A device has one for all of its plugins, since they may
/// share variables, and a swap waits for all of the device's work anyway.
///
/// It lets a waiting writer in first: with `std::shared_mutex`, threads that launch in a loop would keep a swap out
/// for ever. So a thread must never take it shared twice, and that is why nothing compiles or logs under it.
class SwapLock {
public:
    /// Both give false, and do not take it again, if this very thread is swapping.
    bool enter() {
        std::unique_lock lock{mutex_};
        if (writer_ == std::this_thread::get_id()) return false;
        ++writers_;
        changed_.wait(lock, [&] { return readers_ == 0 && writer_ == std::thread::id{}; });
        writer_ = std::this_thread::get_id();
        ++swap_locks_held;
        return true;
    }

    bool enter_shared() {
        std::unique_lock lock{mutex_};
        if (writer_ == std::this_thread::get_id()) return false;
        changed_.wait(lock, [&] { return writers_ == 0; });
        ++readers_;
        ++swap_locks_held;
        return true;
    }

    struct Leave {
        void operator()(SwapLock* self) const noexcept {
            const std::lock_guard lock{self->mutex_};
            const bool wrote = std::exchange(self->writer_, {}) != std::thread::id{};
            --(wrote ? self->writers_ : self->readers_);
            --swap_locks_held;
            if (wrote || self->writers_ != 0) self->changed_.notify_all();
        }
    };

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    int readers_ = 0;
    /// The one that swaps, and those that wait to.
    int writers_ = 0;
    std::thread::id writer_;
};

}  // namespace cuload::detail
