#include "reload/rebuilder.hpp"

#include <unistd.h>

#include <algorithm>

#include "reload/sources.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/stopwatch.hpp"

namespace cuload::detail {

Rebuilder::Rebuilder(const std::vector<Path>& files, const Context& context, LoadOptions options, bool watch)
    : context_{context}, options_{std::move(options)}, process_{::getpid()} {
    // Absolute, so that the application is free to change its working directory.
    for (const Path& file : files) files_.emplace_back(absolute_path(file.str()));
    for (Path& folder : options_.compile.include_paths) folder = absolute_path(folder.str());
    if (watch) watcher_.emplace();
}

Rebuilder::~Rebuilder() {
    if (!thread_.joinable()) return;
    if (::getpid() != process_) {  // a forked child has no such thread, and must not stop the parent's
        thread_.detach();
        return;
    }
    watcher_->stop();
    thread_.join();
}

void Rebuilder::watch_sources() {
    if (!watcher_) return;
    // Watching starts before the reading that counts, so that no save can fall between the two.
    std::vector<std::string> paths;
    for (Dependency& file : snapshot_sources(files_, options_.compile, opened_headers_))
        paths.push_back(std::move(file.path));
    watcher_->watch(paths);
    built_from_ = snapshot_sources(files_, options_.compile, opened_headers_);
}

bool Rebuilder::sources_changed() const { return !std::ranges::all_of(built_from_, &Dependency::is_current); }

Build Rebuilder::build() {
    Build result;
    std::vector<std::string> opened = opened_headers_;
    const Stopwatch stopwatch;
    try {
        watch_sources();
        const ContextScope scope{context_, files_.empty() ? "the context" : files_.front().str()};
        const Handle<Code> code = Code::compile(files_, context_, options_);
        code->image().symbols();  // read here, so that the swap need not
        opened = code->image().headers();
        result.code = code;
    } catch (...) {
        result.error = current_error();
        const std::string& culprit = result.error->file();
        if (is_file(culprit) && std::ranges::find(opened, culprit) == opened.end()) opened.push_back(culprit);
    }
    result.milliseconds = stopwatch.milliseconds();
    stale_ = sources_changed();

    // A header that a macro names is known only once a compiler has opened it.
    if (opened != opened_headers_) {
        const std::vector<Dependency> earlier = built_from_;
        opened_headers_ = std::move(opened);
        watch_sources();
        built_from_.insert(built_from_.end(), earlier.begin(), earlier.end());
    }
    return result;
}

Build Rebuilder::build_now() {
    const std::lock_guard lock{build_mutex_};
    publish(std::nullopt);
    return build();
}

void Rebuilder::start_watching() {
    if (watcher_) thread_ = std::thread{[this] { run(); }};
}

void Rebuilder::run() {
    const DeferReleases deferred;  // unloading would wait for the GPU
    while (watcher_->wait()) {
        try {
            const std::lock_guard lock{build_mutex_};
            if (!stale_ && !sources_changed()) continue;
            Build fresh = build();
            if (!stale_) publish(std::move(fresh));
        } catch (...) {
            publish(Build{.error = current_error()});
        }
    }
}

void Rebuilder::publish(std::optional<Build> build) {
    const std::lock_guard lock{ready_mutex_};
    waiting_.swap(build);
    ready_.store(waiting_.has_value(), std::memory_order_release);
}

std::optional<Build> Rebuilder::take_build() {
    const std::lock_guard lock{ready_mutex_};
    ready_.store(false, std::memory_order_release);
    return std::exchange(waiting_, std::nullopt);
}

}  // namespace cuload::detail
