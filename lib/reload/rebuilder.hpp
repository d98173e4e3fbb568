#pragma once

#include <sys/types.h>

#include <atomic>
#include <cuload/error.hpp>
#include <mutex>
#include <thread>

#include "jit/artifact.hpp"
#include "reload/watcher.hpp"
#include "runtime/code.hpp"

namespace cuload::detail {

/// Code that is compiled and not yet loaded, or why there is none.
struct Build {
    Handle<Code> code{};
    std::optional<Error> error{};
    double milliseconds = 0;
};

/// Builds a plugin's files: on request, and on a thread of its own whenever their contents change.
class Rebuilder {
public:
    Rebuilder(const std::vector<Path>& files, const Context& context, LoadOptions options, bool watch);
    Rebuilder(const Rebuilder&) = delete;
    Rebuilder& operator=(const Rebuilder&) = delete;
    /// Waits for a compile that is under way.
    ~Rebuilder();

    /// On the caller's thread. It supersedes a build that is waiting to be taken.
    Build build_now();
    /// Starts the thread, if the files are to be watched.
    void start_watching();

    bool has_build() const noexcept { return ready_.load(std::memory_order_acquire); }
    std::optional<Build> take_build();

private:
    Build build();
    void watch_sources();
    bool sources_changed() const;
    void publish(std::optional<Build> build);
    void run();

    std::vector<Path> files_;
    Context context_;
    LoadOptions options_;
    pid_t process_;

    /// Held for the whole of a build.
    std::mutex build_mutex_;
    std::vector<Dependency> built_from_;
    std::vector<std::string> opened_headers_;
    /// The last build was thrown away, since its sources changed under it.
    bool stale_ = false;

    std::mutex ready_mutex_;
    std::optional<Build> waiting_;
    std::atomic<bool> ready_ = false;

    std::optional<Watcher> watcher_;
    std::thread thread_;
};

}  // namespace cuload::detail
