#include <cuload/plugin.hpp>

#include "reload/carry.hpp"
#include "reload/rebuilder.hpp"
#include "runtime/swap.hpp"
#include "support/log.hpp"
#include "support/stopwatch.hpp"

namespace cuload {

using namespace detail;

class Plugin::State : public Counted {
public:
    State(const std::vector<Path>& files, PluginOptions options)
        : options_{std::move(options)},
          context_{resolve_context({options_.load.device, options_.load.context})},
          rebuilder_{files, context_, options_.load, options_.watch} {
        const Build first = rebuilder_.build_now();
        if (first.error) throw Error{*first.error};
        for (const std::string& name : options_.reset) first.code->image().variable(name);

        const ContextScope scope{context_, "the context"};
        collect();
        first.code->load();
        slot = make<Slot>(*first.code, Swappable::yes);
    }

    std::optional<ReloadEvent> poll() {
        if (!rebuilder_.has_build() || in_log_sink()) return std::nullopt;
        const std::unique_lock lock{swap_mutex_, std::try_to_lock};
        if (!lock || is_capturing()) return std::nullopt;
        const std::optional<Build> build = rebuilder_.take_build();
        return build ? std::optional{apply(*build)} : std::nullopt;
    }

    ReloadEvent reload() {
        slot->refuse_inside_swap();
        if (in_log_sink()) {
            fail(Cause::invalid_argument, "a log sink cannot reload a plugin, as the message may come from its build",
                 "note the message, and reload after the sink has returned");
        }
        const std::lock_guard lock{swap_mutex_};
        if (is_capturing()) {
            return apply({.error = Error{Cause::invalid_argument,
                                         "a stream is being captured",
                                         {.hint = "reload after the capture has ended"}}});
        }
        return apply(rebuilder_.build_now());
    }

    Handle<Slot> slot;
    std::atomic<std::uint64_t> generation = 1;

private:
    bool is_capturing() const {
        const Driver* const cuda = try_driver();
        if (cuda == nullptr || !is_alive(*cuda, context_)) return false;
        return capture_is_visible(ContextScope{context_, "the context"}.cuda);
    }

    ReloadEvent apply(const Build& build) {
        const Stopwatch stopwatch;
        ReloadEvent event{.error = build.error};
        try {
            if (build.code) swap_in(build.code, event);
        } catch (...) {
            event = {.error = current_error()};
        }
        event.generation = generation;
        event.compile_ms = build.milliseconds;
        event.swap_ms = stopwatch.milliseconds();
        const LogLevel level = event.ok() ? LogLevel::info : LogLevel::error;
        if (log_enabled(level)) write_log(level, event.message());
        return event;
    }

    void swap_in(const Handle<Code>& next, ReloadEvent& event) {
        const ContextScope scope{context_, next->image().name()};
        collect();
        next->load();
        event.warnings = next->image().warnings();

        Swap swap{*slot, next};
        // No more work can be queued on the old code now, so after this its variables are final.
        expect_success(synchronize(scope.cuda, context_), "finish the work queued on", next->image().name());
        carry_state(swap.old_code(), *next, options_, event);
        swap.commit();
        ++generation;
    }

    PluginOptions options_;
    Context context_;
    std::mutex swap_mutex_;
    Rebuilder rebuilder_;
};

Plugin::Plugin(const Path& file, PluginOptions options) : Plugin{std::vector{file}, std::move(options)} {}

Plugin::Plugin(const std::vector<Path>& files, PluginOptions options)
    : Plugin{make<State>(files, std::move(options))} {}

Plugin::Plugin(Handle<State> state) : Scope{state->slot}, state_{std::move(state)} {}

Plugin::State& Plugin::state() const {
    if (!state_) fail(Cause::invalid_argument, "this Plugin was moved from", "use the one that it was moved to");
    return *state_;
}

std::optional<ReloadEvent> Plugin::poll() { return state().poll(); }

ReloadEvent Plugin::reload() { return state().reload(); }

std::uint64_t Plugin::generation() const { return state().generation; }

Module Plugin::pin() const {
    const auto held = slot().peek();
    return Module{make<Slot>(slot().code(), Swappable::no)};
}

CUmod_st* Plugin::native() const { return pin().native(); }

}  // namespace cuload
