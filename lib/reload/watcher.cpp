#include "reload/watcher.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "support/error.hpp"

namespace cuload::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 100ms;
constexpr auto settle_interval = 3ms;

// How long a change must be left alone before it is reported.
/// After inotify has seen the file closed or renamed: enough to join a burst of saves.
constexpr auto quiet_when_notified = 10ms;
/// Without inotify, standing still is the only sign that a writer is done.
constexpr auto quiet_when_polled = 100ms;
/// Editors remove or empty a file just before they write it.
constexpr auto quiet_when_missing = 300ms;
constexpr auto quiet_while_open = 2s;
/// The coarsest timestamps in use hide a second save within this time, so a look follows it.
constexpr auto timestamp_step = 2100ms;

constexpr std::uint32_t folder_events =
    IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO;

}  // namespace

Watcher::Status Watcher::Status::of(const std::string& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return {};
    const auto nanoseconds = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
    return {status.st_ino, status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

Watcher::Watcher(Method method)
    : inotify_{method == Method::automatic ? ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1},
      stop_signal_{::eventfd(0, EFD_CLOEXEC)} {
    if (!stop_signal_) fail(Cause::io, "cannot watch files: " + describe_errno(errno), "raise the limit on open files");
}

void Watcher::watch(const std::vector<std::string>& paths) {
    const std::lock_guard lock{mutex_};
    std::map<std::string, Watched> next;
    for (const std::string& path : paths) {
        const Status status = Status::of(path);
        const auto known = files_.find(path);
        next[path] = known != files_.end() ? known->second : Watched{status, status.size != 0};
    }
    files_ = std::move(next);
    second_look_ = Clock::now() + timestamp_step;
    arm();
}

/// Folders are watched, not files: saving by rename replaces the file. A link is watched at both ends.
void Watcher::arm() {
    if (!inotify_) return;
    std::set<Place> places;
    for (const auto& [path, watched] : files_) {
        std::error_code ignored;
        for (const std::filesystem::path& each :
             {std::filesystem::path{path}, std::filesystem::weakly_canonical(path, ignored)}) {
            const int folder = ::inotify_add_watch(inotify_.get(), each.parent_path().c_str(), folder_events);
            if (folder >= 0) places.emplace(folder, each.filename());
        }
    }
    for (const auto& [folder, name] : places_) {
        const auto still = places.lower_bound({folder, {}});
        if (still == places.end() || still->first != folder) ::inotify_rm_watch(inotify_.get(), folder);
    }
    places_ = std::move(places);
}

bool Watcher::read_events() {
    bool relevant = false;
    std::array<char, 8192> buffer{};
    for (ssize_t size = 0; inotify_ && (size = ::read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
        inotify_event event{};
        for (std::size_t at = 0; at < static_cast<std::size_t>(size); at += sizeof event + event.len) {
            std::memcpy(&event, &buffer[at], sizeof event);
            const Place place{event.wd, event.len == 0 ? "" : &buffer[at + sizeof event]};
            if (!places_.contains(place)) continue;
            relevant = true;
            if ((event.mask & IN_MODIFY) != 0) {
                being_written_.insert(place);
            } else {
                being_written_.erase(place);
            }
        }
    }
    return relevant;
}

bool Watcher::refresh() {
    bool changed = false;
    for (auto& [path, watched] : files_) {
        const Status status = Status::of(path);
        changed |= status != watched.status;
        watched.status = status;
    }
    return changed;
}

Watcher::Clock::duration Watcher::patience() const {
    if (!being_written_.empty()) return quiet_while_open;
    if (std::ranges::any_of(files_,
                            [](const auto& file) { return file.second.expected && file.second.status.size == 0; })) {
        return quiet_when_missing;
    }
    return notified_ ? quiet_when_notified : quiet_when_polled;
}

bool Watcher::is_due(Clock::time_point now) {
    const bool touched = read_events();
    notified_ |= touched;
    if (touched || changed_at_ || now - polled_at_ >= poll_interval) {
        polled_at_ = now;
        if (refresh() || touched) changed_at_ = now;
    }
    if (!changed_at_) {
        if (!second_look_ || now < *second_look_) return false;
        second_look_.reset();
        return true;
    }
    if (now - *changed_at_ < patience()) return false;

    for (auto& [path, watched] : files_) watched.expected = watched.status.size != 0;
    changed_at_.reset();
    second_look_ = now + timestamp_step;
    being_written_.clear();
    notified_ = false;
    arm();
    return true;
}

bool Watcher::wait() {
    for (std::chrono::milliseconds pause = 0ms;;) {
        std::array<pollfd, 2> sources{{{stop_signal_.get(), POLLIN, 0}, {inotify_.get(), POLLIN, 0}}};
        ::poll(sources.data(), sources.size(), static_cast<int>(pause.count()));
        if (sources[0].revents != 0) return false;

        const std::lock_guard lock{mutex_};
        if (is_due(Clock::now())) return true;
        pause = changed_at_ ? settle_interval : poll_interval;
    }
}

void Watcher::stop() { ::eventfd_write(stop_signal_.get(), 1); }

}  // namespace cuload::detail
