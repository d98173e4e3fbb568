#pragma once

#include <deque>
#include <functional>
#include <mutex>

namespace cuload::detail {

/// Runs jobs in order of arrival on a few threads, which exist only while there is work. When the process exits, the
/// jobs in hand are stopped and the others dropped. Its threads put off the unloading of cuload. Nothing
/// else may destroy it: use `per_process`.
class Workers {
public:
    /// Starts another thread if fewer than `threads` are running. `job` must not throw.
    void run(std::function<void()> job, unsigned threads);

private:
    void work();

    std::mutex mutex_;
    std::deque<std::function<void()>> waiting_;
    unsigned running_ = 0;
};

}  // namespace cuload::detail
