#include "reload/rebuilder.hpp"

#include <algorithm>

#include "platform/process.hpp"
#include "reload/heritage.hpp"
#include "reload/swap.hpp"
#include "reload/watcher.hpp"
#include "runtime/modules/whole.hpp"
#include "source/options/options.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/stopwatch.hpp"
#include "support/threads/workers.hpp"

namespace cuload::detail {
namespace {

struct Builders : Workers {};

/// NVRTC gains little from more.
constexpr unsigned build_threads = 4;

}  // namespace

Rebuilder::Rebuilder(const std::vector<Path>& files, const Context& context, LoadOptions options, bool watch,
                     Reader reader)
    : context_{context},
      options_{std::move(options)},
      watch_{watch},
      reader_{std::move(reader)},
      process_{process_id()} {
    // Absolute, so that the application is free to change its working directory.
    for (const Path& file : files) files_.emplace_back(absolute_path(file.str()));
    options_.compile = normalised(options_.compile);
    turn_->owner = this;
}

Rebuilder::~Rebuilder() {
    if (!watch_ || process_id() != process_) return;  // a forked child has none of the threads
    const std::unique_lock lock = turn_->take_over();
    turn_->owner = nullptr;
    if (!built_from_.empty()) per_process<Watcher>().forget(this);
}

std::unique_lock<std::mutex> Rebuilder::Turn::take_over() {
    ++claims;
    in_hand.stop();
    std::unique_lock lock{mutex};
    --claims;
    return lock;
}

Build Rebuilder::build(bool background) {
    Build result;
    DependencyList inputs{[&](std::span<const Dependency> found) {
        if (background) per_process<Watcher>().watch_too(this, found);
    }};
    const Stopwatch stopwatch;
    try {
        const ContextScope scope{context_, files_.empty() ? "the context" : files_.front().str()};
        Task task = load_task(context_, options_);
        task.background = background;
        task.keeps_variables = true;
        const Reloading reloading{watch_ ? &inputs : nullptr, &precompiled_};
        if (reader_) result.reading = reader_(task, reloading);
        std::vector<Input> codes = reader_ ? result.reading->inputs : inputs_from(files_, task, reloading);
        if (slot_) result.base = slot_->instance();
        const Handle<Instance> instance = compile_generation(std::move(codes), task, context_, result.base.get());
        if (slot_) instance->compile(symbols_in_use(*slot_, instance->image()), Wait::yes);
        result.instance = instance;
    } catch (...) {
        result.error = current_error();
    }
    result.milliseconds = stopwatch.milliseconds();
    if (std::vector<Dependency> read = std::move(inputs).take(); !read.empty()) {
        stale_ = is_stopped() || std::ranges::any_of(read, &Dependency::was_touched);
        per_process<Watcher>().watch(this, read, [turn = turn_] { queue(turn); });
        built_from_ = std::move(read);
    }
    return result;
}

Build Rebuilder::build_now() {
    if (process_id() != process_) driver();  // throws, where the lock may be held by a thread that was not forked
    const std::unique_lock lock = turn_->take_over();
    publish(std::nullopt);
    return build(false);
}

void Rebuilder::serve(const Handle<Slot>& slot) {
    const std::lock_guard lock{turn_->mutex};
    slot_ = slot;
}

void Rebuilder::offer(Build build) {
    const std::lock_guard lock{ready_mutex_};
    if (!waiting_) waiting_ = std::move(build);
    ready_.store(true, std::memory_order_release);
}

void Rebuilder::build_again() {
    stale_ = true;
    queue(turn_);
}

void Rebuilder::queue(const std::shared_ptr<Turn>& turn) {
    turn->in_hand.stop();
    if (turn->queued.exchange(true)) return;
    const auto job = [turn] {
        const DeferReleases deferred;  // unloading would wait for the GPU
        const std::lock_guard lock{turn->mutex};
        turn->queued = false;
        const std::stop_token stop = turn->in_hand.start();
        const StopScope stoppable{&stop};
        if (turn->owner != nullptr && turn->claims == 0) turn->owner->build_if_changed();
    };
    per_process<Builders>().run(job, build_threads);
}

void Rebuilder::build_if_changed() try {
    if (!stale_ && std::ranges::none_of(built_from_, has_changed)) return;
    Build fresh = build(true);
    if (!stale_) publish(std::move(fresh));
} catch (...) {
    publish(Build{.error = current_error()});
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
