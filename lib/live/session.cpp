#include "live/session.hpp"

#include <cstdio>

#include "reload/watcher.hpp"
#include "runtime/modules/program.hpp"
#include "runtime/resource.hpp"
#include "support/error.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"
#include "support/threads/workers.hpp"

namespace cuload::detail {
namespace {

struct LiveBuilder : Workers {};
struct LiveChecker : Workers {};

/// Those that the runtime registers. Nothing where there is no such file, or it has no device code.
std::vector<Image> images_in(const std::string& output) try {
    std::vector<Image> images = Image::all_from_file(output);
    std::erase_if(images, [](const Image& image) { return image.data().loose; });
    return images;
} catch (const Error&) {
    return {};
}

/// By the digests of their fatbins. The result of a device link is no part, since no one file made it.
std::multimap<std::string, Part> parts_of(const std::vector<RegisteredUnit>& units) {
    std::multimap<std::string, Part> parts;
    for (const RegisteredUnit& unit : units) {
        const UnitInUse in_use{unit, nullptr};
        const std::vector<Image> fatbins = in_use ? fatbins_of(unit) : std::vector<Image>{};
        for (std::size_t i = 0; i < fatbins.size() - (fatbins.size() > 1 ? 1 : 0); ++i) {
            if (!is_hollow(fatbins[i])) parts.emplace(fatbins[i].data().digest().hex(), Part{unit, i});
        }
    }
    return parts;
}

/// "a.cu", "a.cu, b.cu", or "a.cu, b.cu, c.cu and 97 more files".
std::string names_of(const std::set<std::string>& files) {
    constexpr std::size_t most = 3;
    std::vector<std::string> names;
    for (const std::string& each : files) {
        if (names.size() < most) names.emplace_back(file_name(each));
    }
    return join(names, ", ") + (files.size() > most ? " and " + counted(files.size() - most, "more file") : "");
}

/// "a.cu is", or "a.cu, b.cu are".
std::string as_subject(const std::set<std::string>& files) {
    return names_of(files) + (files.size() > 1 ? " are" : " is");
}

void report_start(std::span<Follower* const> followers) {
    std::set<std::string> watched;
    for (const Follower* const each : followers) {
        if (!each->files.empty()) watched.insert(each->step.command.file);
    }
    std::map<std::string, std::set<std::string>> troubles;
    for (const Follower* const each : followers) {
        if (each->is_in_program() && !watched.contains(each->step.command.file) && !each->trouble().empty())
            troubles[each->trouble()].insert(each->step.command.file);
    }
    for (const auto& [trouble, files] : troubles)
        report(fmt::format("{} cannot be edited: {}", names_of(files), trouble));
    if (!watched.empty()) report("watching " + names_of(watched));
    if (watched.empty() && troubles.empty())
        report("nothing is watched: no command in the database gives this program's kernels");
}

/// Two targets may make the same code of a file, so that it cannot be told which of them is in the program.
void expect_twins_agree(std::span<Follower* const> saved) {
    std::map<std::pair<const void*, std::size_t>, const Generation*> seen;
    for (const Follower* const follower : saved) {
        for (const Followed& each : follower->files) {
            const Generation& own = each.next.value();
            const Part& part = each.file.part();
            const Generation& first = *seen.try_emplace({part.unit.alive.get(), part.index}, &own).first->second;
            if (&first != &own && first_difference(first.saved.ptx, own.saved.ptx))
                refuse_until_restart(fmt::format("two commands gave the same code for {}, and now do not",
                                                 file_name(follower->step.command.file)));
        }
    }
}

}  // namespace

void report(std::string_view text) noexcept {
    std::fprintf(stderr, "cuload live: %.*s\n", static_cast<int>(text.size()), text.data());
}

Session::Session(const std::string& database) {
    for (Command& each : commands_in(absolute_path(database))) steps_.emplace_back(std::move(each));
    if (std::ranges::none_of(steps_, [](const BuildStep& each) { return each.command.language == Language::cuda; }))
        fail(Cause::not_found, absolute_path(database) + " has no command that compiles CUDA", {});
}

bool Session::note_context(const Context& current) {
    const std::lock_guard lock{mutex_};
    if (!context_) context_ = current;
    has_other_context_ |= !current.shares_memory_with(*context_);
    return current.shares_memory_with(*context_);
}

std::optional<Session::Successor> Session::successor_of(const RegisteredUnit& unit, const std::string& symbol) {
    const std::lock_guard lock{mutex_};
    if (!units_.contains(unit.alive.get())) {
        std::vector<RegisteredUnit> fresh = registered_units();
        fresh.push_back(unit);
        std::erase_if(fresh, [&](const RegisteredUnit& each) { return !units_.try_emplace(each.alive.get()).second; });
        for (const RegisteredUnit& each : fresh) seen_.push_back(each.alive);
        in_background([this, fresh] { adopt(fresh); });
    }
    for (const Followed* const each : units_.at(unit.alive.get())) {
        const Generation* const running = each->running;
        if (running != nullptr && running->kernels.contains(symbol))
            return Successor{&each->file, &running->kernels.at(symbol), context_.value()};
    }
    return std::nullopt;
}

TableSwap Session::table_swap() const {
    TableSwap swap;
    for (const auto& [unit, files] : units_) {
        for (const Followed* const each : files)
            swap.add(each->running != nullptr ? &each->running->tables : nullptr, each->ready->tables);
    }
    return swap;
}

bool Session::has_tables() {
    const std::lock_guard lock{mutex_};
    return !table_swap().is_empty();
}

std::vector<std::string> Session::swap() {
    const std::lock_guard lock{mutex_};
    has_save_ = false;
    std::vector<std::string> news = std::exchange(news_, {});
    if (const TableSwap tables = table_swap(); !tables.is_empty()) {
        const ContextScope scope{context_.value(), "the context of the first launch"};
        expect_success(synchronize(scope.cuda, *context_), "finish the work that reads the old tables");
        tables.make(host_writes);
    }
    for (auto& [unit, files] : units_) {
        for (Followed* const each : files) each->running = each->ready;
    }
    return news;
}

void Session::in_background(const std::function<void()>& job) {
    const auto guarded = [this, job] {
        const DeferReleases deferred;
        try {
            job();
            watch();
        } catch (...) {
            if (!is_stopped()) report("nothing more is reloaded: " + current_error().message());
        }
    };
    per_process<LiveBuilder>().run(guarded, 1);
}

/// A part is known by its bytes in what a command wrote. Failing that, it is known by its kernels.
void Session::adopt(const std::vector<RegisteredUnit>& units) {
    const bool is_first = binaries_.empty();
    for (const RegisteredUnit& each : units) binaries_.insert(each.binary.path());
    const std::multimap<std::string, Part> parts = parts_of(units);
    std::multimap<std::string, Part> unclaimed = parts;
    std::vector<Follower*> fresh;
    std::vector<BuildStep*> unknown;
    std::vector<BuildStep*> for_host;
    for (BuildStep& step : steps_) {
        const Command& command = step.command;
        const std::vector<Image> images =
            command.language == Language::cuda ? images_in(command.output) : std::vector<Image>{};
        std::vector<Part> own;
        for (const Image& image : images) {
            const std::string digest = image.data().digest().hex();
            for (auto [each, end] = parts.equal_range(digest); each != end; ++each) own.push_back(each->second);
            unclaimed.erase(digest);
        }
        const bool is_built = command.output.empty() || is_file(command.output);
        if (!own.empty()) {
            fresh.push_back(&followers_.emplace_back(step, std::move(own), true, *context_));
        } else if (command.language != Language::cuda || (!images.empty() && std::ranges::all_of(images, is_hollow))) {
            if (is_first && is_built) for_host.push_back(&step);
        } else if (images.empty() ||
                   Stamp::of(command.output).modified > Stamp::of(units.front().binary.path()).modified) {
            unknown.push_back(&step);
        }
    }
    std::vector<Part> rest;
    for (const auto& [digest, part] : unclaimed) rest.push_back(part);
    for (std::size_t i = 0; !rest.empty() && i < unknown.size(); ++i)
        fresh.push_back(&followers_.emplace_back(*unknown[i], rest, false, *context_));
    for (BuildStep* const step : for_host) followers_.emplace_back(*step, std::vector<Part>{}, false, *context_);
    for (const Follower& each : followers_)
        accepted_.insert(each.step.texts_at_start().begin(), each.step.texts_at_start().end());
    if (is_first || !fresh.empty()) check_in_background(fresh);
}

void Session::check_in_background(const std::vector<Follower*>& followers) {
    const auto job = [this, followers] {
        try {
            // Half of the cores stay free for a save, and no file is begun while one is in hand.
            parallel_for(followers.size(), (thread_count(0) + 1) / 2, [&](std::size_t i) {
                {
                    const std::lock_guard wait{saving_};
                }
                followers[i]->check();
            });
            if (!is_stopped()) report_start(followers);
        } catch (...) {
            report("the files are checked only when they are saved: " + current_error().message());
        }
    };
    per_process<LiveChecker>().run(job, 1);
}

/// A file of host code is only looked at when a save of device code comes, since a project may have very many.
void Session::watch() {
    std::vector<Dependency> all;
    for (const Follower& each : followers_) {
        if (each.has_parts() || each.is_pending) all.insert(all.end(), each.inputs().begin(), each.inputs().end());
    }
    per_process<Watcher>().watch(this, all, [this] {
        in_hand_.stop();
        in_background([this] { follow_saves(); });
    });
}

void Session::follow_saves() {
    const auto is_new = [](const Follower& each) { return std::ranges::any_of(each.inputs(), has_changed); };
    if (!is_stale_ && std::ranges::none_of(followers_, is_new)) return;
    const Stopwatch stopwatch;
    const std::lock_guard saving{saving_};
    const std::stop_token stop = in_hand_.start();
    const StopScope stoppable{&stop};

    std::vector<Follower*> saved;
    for (Follower& each : followers_) {
        if (each.is_pending || each.is_edited() || each.may_be_unbuilt()) saved.push_back(&each);
    }
    std::vector<std::string> failures(saved.size());
    parallel_for(saved.size(), thread_count(0), [&](std::size_t i) {
        Follower& each = *saved[i];
        each.is_pending = true;
        try {
            each.build(steps_, binaries_);
        } catch (const Error& error) {
            failures[i] =
                error.message() + (error.cause() == Cause::type_mismatch ? edited_lines(each.step, accepted_) : "");
        }
    });

    // What was saved again meanwhile may be half of one edit and half of another.
    is_stale_ = is_stopped() || std::ranges::any_of(followers_, is_new);
    if (is_stale_) return;
    std::map<std::string, std::set<std::string>> refusals;
    for (std::size_t i = 0; i < saved.size(); ++i) {
        if (!failures[i].empty()) refusals[failures[i]].insert(saved[i]->step.command.file);
    }
    try {
        if (refusals.empty()) publish(saved, stopwatch.milliseconds() / 1000);
    } catch (const Error& error) {
        for (const Follower* const each : saved) refusals[error.message()].insert(each->step.command.file);
    }
    for (const auto& [why, files] : refusals)
        report(fmt::format("{} not reloaded, and the last good code runs on: {}", as_subject(files), why));
}

void Session::publish(std::span<Follower* const> saved, double seconds) {
    expect_twins_agree(saved);
    std::set<std::string> files;
    {
        const std::lock_guard lock{mutex_};
        if (has_other_context_)
            refuse_until_restart(
                "the program has launched kernels in several contexts, and new code is loaded into only one");
        for (Follower* const follower : saved) {
            for (Followed& each : follower->files) {
                if (each.ready == nullptr) units_.at(each.file.part().unit.alive.get()).push_back(&each);
                each.ready = &each.generations.emplace_back(*std::exchange(each.next, {}));
                files.insert(follower->step.command.file);
            }
        }
        if (!files.empty()) {
            news_.push_back(fmt::format("{} reloaded, after {:.1f} s", as_subject(files), seconds));
            has_save_ = true;
            if (has_graphs) report(graphs_keep_their_code);  // only now would a new capture get the new code
        }
    }
    for (Follower* const follower : saved) {
        follower->accept();
        for (const Dependency& each : follower->inputs()) {
            if (each.content) accepted_[each.path] = shared_text_of(each);
        }
    }
}

}  // namespace cuload::detail
