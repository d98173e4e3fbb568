#pragma once

#include <atomic>
#include <stop_token>
#include <thread>

// Keeps cuload's threads and callbacks from outliving what they need.

namespace cuload::detail {

/// Held while a thread of cuload's own works, and over each compile. The process's exit waits for it, since NVIDIA's
/// compilers crash if their statics are destroyed under them.
class ExitDelay {
public:
    ExitDelay();
    ExitDelay(const ExitDelay&) = delete;
    ExitDelay& operator=(const ExitDelay&) = delete;
    ~ExitDelay();

    /// False once the process is exiting, when no work may start.
    explicit operator bool() const noexcept { return granted_; }

private:
    bool granted_;
};

/// It is stopped when the process starts to exit.
std::stop_token exit_token();

/// Once that has happened, sleeps for as long as an exit usually takes, unless the exit is waiting for this thread.
void let_exit_finish();

/// Makes the exit wait before it destroys the statics that exist now, whichever thread calls `exit`.
void guard_exit() noexcept;

/// A compiler makes its last statics in the course of its first few jobs, and an exit from any thread but the main one
/// would destroy those before it waits. So over each of those jobs, this guards the exit anew every millisecond.
class GrowingStatics {
public:
    /// Counts the jobs of one compiler.
    explicit GrowingStatics(std::atomic<int>& jobs);

private:
    std::jthread guard_;
};

}  // namespace cuload::detail
