#include "support/exit.hpp"

#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "platform/library.hpp"
#include "platform/process.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {
namespace {

struct Gate {
    std::mutex mutex;
    std::condition_variable left;
    int inside = 0;
    bool closed = false;
};

/// A log sink may call `exit` on a thread that holds a delay.
thread_local int held_here = 0;

void close_gate() {
    auto& gate = per_process<Gate>();
    std::unique_lock lock{gate.mutex};
    gate.closed = true;
    gate.left.wait(lock, [&] { return gate.inside == held_here; });
}

/// `exit` destroys its thread's own variables before any static, even one that a compiler makes only later.
void guard_main_thread() {
    struct Guard {
        ~Guard() { close_gate(); }
    };
    if (!is_main_thread()) return;
    thread_local const Guard guard;
}

}  // namespace

ExitDelay::ExitDelay() {
    auto& gate = per_process<Gate>();
    const std::lock_guard lock{gate.mutex};
    granted_ = !gate.closed;
    gate.inside += granted_ ? 1 : 0;
    held_here += granted_ ? 1 : 0;
}

ExitDelay::~ExitDelay() {
    if (!granted_) return;
    auto& gate = per_process<Gate>();
    const std::lock_guard lock{gate.mutex};
    --gate.inside;
    --held_here;
    gate.left.notify_all();
}

void guard_exit() noexcept {
    pin_this_library();
    guard_main_thread();
    std::atexit(close_gate);
}

namespace {

// A library's statics are made on the main thread, which may never call cuload itself.
[[maybe_unused]] const bool guarded = (guard_exit(), true);

}  // namespace
}  // namespace cuload::detail
