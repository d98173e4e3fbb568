#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/slot.hpp"
#include "source/compile.hpp"
#include "support/dependency.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {

/// The inputs of a build, from which another device can have the same code.
struct Reading {
    Arch arch;
    std::vector<Input> inputs;
    /// The files and their headers, without their contents.
    std::vector<Dependency> files;
};

using Reader = std::function<std::shared_ptr<const Reading>(const Task& task, const Reloading& reloading)>;

/// Code that is compiled and not yet loaded, or why there is none.
struct Build {
    Handle<Instance> instance{};
    std::optional<Error> error{};
    double milliseconds = 0;
    /// The generation whose variables it uses, and which it can follow. Null for the first.
    Handle<Instance> base{};
    /// Null unless there is a reader.
    std::shared_ptr<const Reading> reading{};
};

/// Builds a plugin's files: on request, and in the background whenever their contents change.
/// All rebuilders share one watcher and a few threads.
class Rebuilder {
public:
    /// `reader` takes the place of reading the files, unless it is empty.
    Rebuilder(const std::vector<Path>& files, const Context& context, LoadOptions options, bool watch, Reader reader);
    Rebuilder(const Rebuilder&) = delete;
    Rebuilder& operator=(const Rebuilder&) = delete;
    /// Stops a build that is under way, and waits for that to take effect.
    ~Rebuilder();

    /// On the caller's thread. It supersedes a build that is under way, or waiting to be taken.
    Build build_now();
    /// From now on, a build includes the kernels that have been looked up in this slot.
    void serve(const Handle<Slot>& slot);
    /// Leaves a build to be taken, unless a later one is waiting.
    void offer(Build build);
    /// In the background, in place of a build that came too late for its base.
    void build_again();

    bool has_build() const noexcept { return ready_.load(std::memory_order_acquire); }
    std::optional<Build> take_build();

private:
    /// What background jobs hold, since they may outlive the rebuilder.
    struct Turn {
        /// Held for the whole of a build.
        std::mutex mutex;
        Rebuilder* owner = nullptr;
        std::atomic<bool> queued = false;
        BuildInHand in_hand;
        /// How many threads are waiting to take the turn over. No build starts in the background meanwhile.
        std::atomic<int> claims = 0;

        std::unique_lock<std::mutex> take_over();
    };

    static void queue(const std::shared_ptr<Turn>& turn);
    Build build(bool background);
    void build_if_changed();
    void publish(std::optional<Build> build);

    std::vector<Path> files_;
    Context context_;
    LoadOptions options_;
    bool watch_;
    Reader reader_;
    int process_;

    std::shared_ptr<Turn> turn_ = std::make_shared<Turn>();
    Handle<Slot> slot_;
    PrecompiledHeaders precompiled_;
    std::vector<Dependency> built_from_;
    /// The last build was stopped, or its sources changed under it.
    std::atomic<bool> stale_ = false;

    std::mutex ready_mutex_;
    std::optional<Build> waiting_;
    std::atomic<bool> ready_ = false;
};

}  // namespace cuload::detail
