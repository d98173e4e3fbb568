#include "cache/build_lock.hpp"

#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "support/lazy.hpp"
#include "support/log.hpp"
#include "support/threads/stop.hpp"

// A record lock ends with its process, and unlike flock is not inherited by a forked child. But it does not tell
// the threads of one process apart, so they first claim the path among themselves.

namespace cuload::detail {
namespace {

using namespace std::chrono_literals;

struct Claims {
    std::mutex mutex;
    std::set<std::string> paths;
};

}  // namespace

BuildLock::BuildLock(std::string path) : path_{std::move(path)} {
    // A holder that is stopped and not dead must not block others for ever, nor a sink the compile that logged.
    const auto deadline = std::chrono::steady_clock::now() + (in_log_sink() ? 0min : 5min);
    for (auto pause = 1ms; !try_lock() && !is_stopped() && std::chrono::steady_clock::now() < deadline;
         pause = std::min(2 * pause, 20ms))
        std::this_thread::sleep_for(pause);
}

/// False if it is worth trying again.
bool BuildLock::try_lock() {
    if (!claimed_) {
        auto& claims = per_process<Claims>();
        const std::lock_guard lock{claims.mutex};
        claimed_ = claims.paths.insert(path_).second;
        if (!claimed_) return false;
        file_ = Descriptor::open_to_lock(path_);
    }
    if (!file_) return true;
    const std::error_code error = file_.try_lock();
    locked_ = !error;
    return error != std::errc::resource_unavailable_try_again;
}

BuildLock::~BuildLock() {
    if (locked_) std::ignore = remove_file(path_);
    file_ = Descriptor{};
    if (!claimed_) return;
    auto& claims = per_process<Claims>();
    const std::lock_guard lock{claims.mutex};
    claims.paths.erase(path_);
}

}  // namespace cuload::detail
