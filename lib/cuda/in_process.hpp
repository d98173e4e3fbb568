#pragma once

#include <atomic>
#include <string_view>

#include "support/threads/stop.hpp"

namespace cuload::detail {

/// NVRTC or nvJitLink, whose locks and statics are in the application's process, and so meet its forks and its exit.
class InProcessCompiler {
public:
    constexpr explicit InProcessCompiler(std::string_view name) noexcept : name_{name} {}

    /// As `run_stoppable`, for a job that calls the library. Throws `context_lost` once the exit has shut it down.
    void run(const std::function<void(const std::stop_token&)>& job);

private:
    std::string_view name_;
    std::atomic<int> jobs_ = 0;
};

}  // namespace cuload::detail
