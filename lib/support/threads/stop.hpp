#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <string_view>

// Ending a compile that nobody is waiting for any more.

namespace cuload::detail {

/// Marks a thread's work as cuload's own, in the background, which this token or the process's exit may stop.
/// The helpers of `parallel_for` take their caller's over.
class StopScope {
public:
    /// Null stands for work that the application is waiting for.
    explicit StopScope(const std::stop_token* token) noexcept;
    StopScope(const StopScope&) = delete;
    StopScope& operator=(const StopScope&) = delete;
    ~StopScope();

    static const std::stop_token* current() noexcept;

private:
    const std::stop_token* outer_;
};

/// Whether this thread's work is in the background, and is no longer wanted.
bool is_stopped();

/// Runs one of NVIDIA's tools, and holds the exit up meanwhile. `job` must end soon after its token is stopped, and its
/// result is then of no use. In the background, that throws `context_lost`. A call of the application's is stopped only
/// by the exit, which it must not disturb: it waits for the process to end, and runs the job again if that does not
/// come.
void run_stoppable(const std::function<void(const std::stop_token&)>& job);

/// The same for a call to NVRTC or nvJitLink, whose locks and statics meet the application's forks and its exit.
/// `jobs` counts that library's. Throws `context_lost` once the exit has shut it down.
void run_in_process(std::string_view library, std::atomic<int>& jobs,
                    const std::function<void(const std::stop_token&)>& job);

/// The one of a series of builds that is in hand, if any.
class BuildInHand {
public:
    std::stop_token start() {
        const std::lock_guard lock{mutex_};
        source_ = {};
        return source_.get_token();
    }
    void stop() {
        const std::lock_guard lock{mutex_};
        source_.request_stop();
    }

private:
    std::mutex mutex_;
    std::stop_source source_;
};

}  // namespace cuload::detail
