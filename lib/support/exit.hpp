#pragma once

// Keeps cuload's threads and callbacks from outliving what they need.

namespace cuload::detail {

/// Held by a thread of cuload's own while it works. The process's exit waits for it, since NVIDIA's compilers
/// crash if their statics are destroyed under them.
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

/// Makes the exit wait before it destroys the statics that exist now, whichever thread calls `exit`.
/// It also makes `dlclose` leave cuload's code in memory, where the driver or a thread may still call it.
void guard_exit() noexcept;

}  // namespace cuload::detail
