#include "live/session.hpp"

#include <cstdio>
#include <ranges>

#include "reload/watcher.hpp"
#include "runtime/modules/program.hpp"
#include "runtime/resource.hpp"
#include "source/options/compile_commands.hpp"
#include "support/error.hpp"
#include "support/stopwatch.hpp"
#include "support/threads/parallel.hpp"
#include "support/threads/workers.hpp"

namespace cuload::detail {
namespace {

struct LiveBuilder : Workers {};

/// Nothing where there is no such file, or it has no device code.
std::vector<Image> images_in(const std::string& output) try {
    return Image::all_from_file(output);
} catch (const Error&) {
    return {};
}

}  // namespace

void report(std::string_view text) noexcept {
    std::fprintf(stderr, "cuload live: %.*s\n", static_cast<int>(text.size()), text.data());
}

Session::Session(const std::string& database) : database_{absolute_path(database)} {
    for (auto& [path, outputs] : cuda_files_in(database_))
        sources_.push_back({Snapshot{path}, std::move(outputs), "it is not part of this program as it was built"});
    if (sources_.empty()) fail(Cause::not_found, database_ + " has no .cu file", {});
}

std::optional<Session::Successor> Session::use(const RegisteredUnit& unit, const std::string& symbol) {
    const Context current = resolve_context({});
    const std::lock_guard lock{mutex_};
    if (!context_) context_ = current;
    if (!uses_.contains(unit.alive.get())) {
        std::vector<RegisteredUnit> fresh{unit};
        uses_.emplace(unit.alive.get(), UnitLaunches{unit.alive});
        for (const RegisteredUnit& each : registered_units()) {
            if (uses_.emplace(each.alive.get(), UnitLaunches{each.alive}).second) fresh.push_back(each);
        }
        in_background([this, fresh] { adopt(fresh); });
    }
    UnitLaunches& use = uses_.at(unit.alive.get());
    use.kernels.insert(symbol);
    const Followed* const followed = use.followed;
    if (followed == nullptr || followed->running == nullptr) return std::nullopt;
    return Successor{&followed->file, followed->running, *context_};
}

std::vector<std::string> Session::swap() {
    const std::lock_guard lock{mutex_};
    for (auto& [unit, use] : uses_) {
        if (use.followed != nullptr) use.followed->running = use.followed->ready;
    }
    has_save_ = false;
    return std::exchange(news_, {});
}

void Session::in_background(const std::function<void()>& job) {
    const auto guarded = [this, job] {
        const DeferReleases deferred;
        try {
            job();
            watch();
        } catch (...) {
            report("nothing more is reloaded: " + current_error().message());
        }
    };
    per_process<LiveBuilder>().run(guarded, 1);
}

/// A unit is known by its bytes in what a command wrote. Failing that, it is known by its kernels.
void Session::adopt(const std::vector<RegisteredUnit>& units) {
    struct Maker {
        Source* source;
        /// Of an output that has this unit alone.
        std::optional<Stamp> object{};
    };
    std::multimap<std::string, Maker> by_digest;
    std::vector<Maker> unknown;
    for (Source& source : sources_) {
        const std::size_t before = by_digest.size();
        for (const std::string& output : source.outputs) {
            const std::vector<Image> images = images_in(output);
            const Maker maker{&source, images.size() == 1 ? std::optional{Stamp::of(output)} : std::nullopt};
            for (const Image& each : images) by_digest.emplace(each.data().digest().hex(), maker);
        }
        if (by_digest.size() == before) unknown.push_back({&source});
    }
    std::vector<std::vector<Maker>> refused(units.size());
    in_parallel(units.size(), [&](std::size_t i) {
        const UnitInUse in_use{units[i], nullptr};
        if (!in_use || named_symbols(units[i]).kernels.empty()) return;
        std::vector<Maker> makers;
        for (const Image& fatbin : fatbins_of(units[i])) {
            for (auto [each, end] = by_digest.equal_range(fatbin.data().digest().hex()); each != end; ++each)
                makers.push_back(each->second);
        }
        const auto fits = [&](const Maker& each) { return try_source(*each.source, units[i], each.object); };
        if (std::ranges::none_of(makers.empty() ? unknown : makers, fits)) refused[i] = std::move(makers);
    });
    for (const Maker& each : std::views::join(refused)) {
        if (!is_followed(*each.source) && each.source->stuck_with.empty()) note_stuck(*each.source);
    }
}

bool Session::is_followed(const Source& source) const {
    return std::ranges::any_of(followed_,
                               [&](const Followed& each) { return each.file.path() == source.start.file.path; });
}

void Session::note_stuck(Source& source) try {
    for (const Dependency& header : headers_of(source.start, database_)) {
        source.stuck_with.insert(real_path(header.path));
        source.seen.push_back(header);
    }
} catch (const Error& error) {
    report(fmt::format("warning: a save to a header of {} may reach only the other files: {}",
                       file_name(source.start.file.path), error.message()));
}

/// Half of the program must not have a header's new text while the other half has the old.
void Session::expect_none_left_behind(const LiveFile& file) const {
    for (const Dependency& header : file.inputs_as_built() | std::views::filter(has_changed)) {
        for (const Source& other : sources_) {
            if (other.stuck_with.contains(real_path(header.path)))
                refuse_until_restart(fmt::format("{} includes {} too, and cannot be edited",
                                                 file_name(other.start.file.path), file_name(header.path)));
        }
    }
}

void Session::in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) const {
    parallel_for(count, thread_count(0), [&](std::size_t i) {
        const DeferReleases deferred;  // unloading would wait for the GPU
        const ContextScope scope{context_.value(), "the context of the first launch"};
        job(i);
    });
}

bool Session::try_source(Source& source, const RegisteredUnit& unit, const std::optional<Stamp>& object) try {
    Stamp built = Stamp::of(unit.binary.path());
    if (object) built.modified = std::min(built.modified, object->modified);
    LiveFile file{source.start, database_, unit, built, context_.value()};
    if (!object && !file.has_same_kernels()) return false;
    {
        const std::lock_guard lock{mutex_};
        uses_.at(unit.alive.get()).followed = &followed_.emplace_back(Followed{std::move(file)});
    }
    report("watching " + source.start.file.path);
    return true;
} catch (const Error& error) {
    if (object) report(fmt::format("{} cannot be edited: {}", file_name(source.start.file.path), error.message()));
    const std::lock_guard lock{mutex_};
    source.trouble = error.message();
    return false;
}

void Session::watch() {
    std::vector<Dependency> all;
    for (const Followed& each : followed_) all.insert(all.end(), each.file.inputs().begin(), each.file.inputs().end());
    for (const Source& each : sources_) all.insert(all.end(), each.seen.begin(), each.seen.end());
    per_process<Watcher>().watch(this, all, [this] {
        in_hand_.stop();
        in_background([this] { follow_saves(); });
    });
}

std::vector<Session::Followed*> Session::files_to_build() {
    for (Source& each : sources_) {
        if (std::ranges::any_of(each.seen, has_changed) && !is_followed(each))
            report(fmt::format("{} is not reloaded: {}", file_name(each.start.file.path), each.trouble));
        for (Dependency& file : each.seen) {
            if (file.was_touched()) file = Snapshot{file.path}.file;
        }
    }
    const auto was_saved = [](const Followed& each) {
        return each.is_stale || std::ranges::any_of(each.file.inputs(), has_changed);
    };
    std::set<std::size_t> retried;
    for (const Followed& each : followed_) {
        if (each.failed_in != 0 && was_saved(each)) retried.insert(each.failed_in);
    }
    std::vector<Followed*> files;
    for (Followed& each : followed_) {
        if (*each.file.unit().alive && (was_saved(each) || retried.contains(each.failed_in))) files.push_back(&each);
    }
    return files;
}

void Session::follow_saves() {
    const Stopwatch stopwatch;
    const std::stop_token stop = in_hand_.start();
    const StopScope stoppable{&stop};
    const std::vector<Followed*> files = files_to_build();
    std::vector<std::optional<Generation>> built(files.size());
    std::vector<std::string> failures(files.size());
    in_parallel(files.size(), [&](std::size_t i) {
        Followed& each = *files[i];
        std::unique_lock lock{mutex_};
        const std::set<std::string> launched = uses_.at(each.file.unit().alive.get()).kernels;
        const Generation* const last = each.ready;
        lock.unlock();
        try {
            Generation next = each.file.build(last, launched);
            expect_none_left_behind(each.file);
            built[i] = std::move(next);
        } catch (const Error& error) {
            failures[i] = fmt::format("{} is not reloaded, and the last good code runs on: {}",
                                      file_name(each.file.path()), error.message());
        }
    });

    // What was saved again meanwhile may be half of one edit and half of another.
    const bool is_stale = is_stopped() || std::ranges::any_of(files, [](const Followed* each) {
                              return std::ranges::any_of(each->file.inputs(), has_changed);
                          });
    const bool has_failed = !std::ranges::all_of(built, [](const auto& each) { return each.has_value(); });
    ++attempts_;
    for (Followed* const each : files) {
        each->is_stale = is_stale;
        each->failed_in = has_failed ? attempts_ : 0;
    }
    for (const std::string& failure : failures) {
        if (!is_stale && !failure.empty()) report(failure);
    }
    if (is_stale || has_failed || files.empty()) return;

    const std::lock_guard lock{mutex_};
    for (std::size_t i = 0; i < files.size(); ++i) {
        const Generation* const ready = files[i]->ready =
            &files[i]->generations.emplace_back(std::move(built[i].value()));
        const std::string_view name = file_name(files[i]->file.path());
        for (const std::string& warning : ready->warnings)
            news_.push_back(fmt::format("{}: warning: {}", name, warning));
        news_.push_back(fmt::format("{} is reloaded, after {:.1f} s", name, stopwatch.milliseconds() / 1000));
    }
    has_save_ = true;
}

}  // namespace cuload::detail
