#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace cuload::detail {

/// Tells when a set of paths may have changed, and has settled since. Paths need not exist.
/// Their status is polled, which works on any file system; inotify only makes it quicker, and shows
/// when a writer is not yet done.
class Watcher {
public:
    enum class Method { automatic, poll_only };

    explicit Watcher(Method method = Method::automatic);

    /// Replaces the set. A path that was watched before keeps any change that has not been reported yet.
    void watch(const std::vector<std::string>& paths);

    /// Blocks until there is something to look at. False once stopped. One thread waits; any may call the rest.
    bool wait();
    void stop();

private:
    using Clock = std::chrono::steady_clock;

    struct Status {
        std::uint64_t inode = 0;
        std::int64_t size = 0;
        std::int64_t modified = 0;
        std::int64_t changed = 0;

        static Status of(const std::string& path);
        friend bool operator==(const Status&, const Status&) = default;
    };

    struct Watched {
        Status status;
        /// It had contents when last reported.
        bool expected = false;
    };

    using Place = std::pair<int, std::string>;

    void arm();
    bool read_events();
    bool refresh();
    bool is_due(Clock::time_point now);
    Clock::duration patience() const;

    Descriptor inotify_;
    Descriptor stop_signal_;

    std::mutex mutex_;
    std::map<std::string, Watched> files_;
    /// As inotify names them: a folder's watch, and a name in it.
    std::set<Place> places_;
    std::set<Place> being_written_;
    std::optional<Clock::time_point> changed_at_;
    std::optional<Clock::time_point> second_look_;
    Clock::time_point polled_at_;
    bool notified_ = false;
};

}  // namespace cuload::detail
