#include "reload/reloader.hpp"

#include "image/symbols/symbols.hpp"
#include "reload/carry.hpp"
#include "reload/heritage.hpp"
#include "reload/swap.hpp"
#include "runtime/capture.hpp"
#include "runtime/modules/program.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// What a plugin that starts broken has in its slot.
class Unbuilt final : public Instance {
public:
    Unbuilt(const Context& its_context, const std::string& file)
        : Instance{its_context, image_with(file + ", which has not built yet,", {})} {}

    CUmodule native() const override { return nullptr; }
};

/// A source that the program was built from too is known by a kernel and a variable that one unit has as well.
void refuse_second_copy(const Image& image) {
    const std::vector<RegisteredUnit> units =
        image.data().record.from_source ? registered_units() : std::vector<RegisteredUnit>{};
    if (units.empty()) return;
    std::vector<Variable> writable;
    std::ranges::copy_if(image.variables(), std::back_inserter(writable), std::not_fn(&Variable::read_only));
    const auto shared = [](const auto& ours, const auto& theirs) {
        std::vector<std::string> names;
        for (const Symbol& each : theirs) {
            if (!is_nvidias(each.name) && std::ranges::binary_search(ours, each.name, {}, &Symbol::name))
                names.push_back(each.name);
        }
        return names;
    };
    for (const RegisteredUnit& unit : units) {
        const UnitInUse in_use{unit, nullptr};
        const Symbols program = in_use ? named_symbols(unit) : Symbols{};
        const std::vector<std::string> copied = shared(writable, program.variables);
        if (copied.empty() || shared(image.kernels(), program.kernels).empty()) continue;
        fail(Cause::duplicate_symbol,
             fmt::format("{} is part of the running program too, and the plugin would have a second copy of {}, which "
                         "does not have the program's value",
                         image.name(), join(copied, ", ")),
             "to edit the program's own kernels, link cuload::live and set CULOAD_LIVE; to share variables, declare "
             "them extern in the plugin and import them from this_program(); for a copy of its own, set "
             "PluginOptions::separate_copy");
    }
}

/// The two generations share variables, and would not mean the same functions by the pointers in them.
void refuse_shared_code_addresses(const Instance& from, const Instance& to) {
    if (to.elsewhere.empty() || keeps_code_addresses(from, to) || !graphs_hold_anything()) return;
    fail(Cause::invalid_argument,
         fmt::format("{}: the addresses of its functions would change, while a graph may still run the old code",
                     to.image().name()),
         "destroy the graphs, call reload(), and capture them again. The old code keeps running");
}

Error capture_error() {
    return {Cause::invalid_argument,
            "a stream is being captured",
            {.hint = "reload after the capture has ended", .result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED}};
}

}  // namespace

Reloader::Reloader(const std::vector<Path>& files, PluginOptions options, Reader reader)
    : options_{std::move(options)},
      lease_{make<Lease>(Placement{options_.load.device, options_.load.context})},
      context_{lease_->context},
      rebuilder_{files, context_, options_.load, options_.watch, std::move(reader)} {
    const ContextScope scope{context_, "the context"};
    Build first = rebuilder_.build_now();
    try {
        if (first.error) throw Error{*first.error};
        for (const std::string& name : options_.reset) first.instance->image().variable(name);
        if (!options_.separate_copy) refuse_second_copy(first.instance->image());
        load_generation(*first.instance);
        slot = make<Slot>(lease_, first.instance, Swappable::yes);
        reading = first.reading;
    } catch (const Error& error) {
        if (!options_.start_broken || files.empty()) throw;
        slot = make<Slot>(lease_, make<Unbuilt>(context_, files.front().str()), Swappable::yes);
        generation = 0;
        // Code that an import refused is tried again, so that it goes on to wait for the owner's next reload.
        const bool misfit = first.instance && error.cause() == Cause::type_mismatch;
        first.base = slot->instance();
        rebuilder_.offer(misfit ? first : Build{.error = error, .milliseconds = first.milliseconds});
    }
    rebuilder_.serve(slot);
}

std::optional<ReloadEvent> Reloader::poll() {
    if ((!rebuilder_.has_build() && !is_worth_a_retry()) || in_log_sink()) return std::nullopt;
    const std::unique_lock lock{swap_mutex_, std::try_to_lock};
    if (!lock || is_capturing()) return std::nullopt;
    std::optional<Build> build = rebuilder_.take_build();
    if (!build && is_worth_a_retry()) build = refused_;
    if (!build) return std::nullopt;
    if (build->instance && build->base.get() != slot->instance().get()) {
        rebuilder_.build_again();
        return std::nullopt;
    }
    return apply(*build);
}

ReloadEvent Reloader::reload() {
    slot->refuse_inside_swap();
    if (in_log_sink()) {
        fail(Cause::invalid_argument, "a log sink cannot reload a plugin, as the message may come from its build",
             "note the message, and reload after the sink has returned");
    }
    const std::lock_guard lock{swap_mutex_};
    if (is_capturing()) {
        return {.error = capture_error(), .generation = generation};
    }
    return apply(rebuilder_.build_now());
}

bool Reloader::is_capturing() const {
    const Driver* const cuda = try_driver();
    if (cuda == nullptr || !is_alive(*cuda, context_)) return false;
    return is_witnessed_capture_open() || capture_is_visible(ContextScope{context_, "the context"}.cuda);
}

std::uint64_t Reloader::owners_swaps() const {
    std::uint64_t swaps = 0;
    for (const Import& import : options_.load.imports) {
        if (const Handle<Slot>& owner = import.region.binding().slot) swaps += owner->swaps();
    }
    return swaps;
}

bool Reloader::is_worth_a_retry() const {
    return has_refused_ && (slot->is_veto_lifted() || owners_swaps() != swaps_at_refusal_);
}

ReloadEvent Reloader::apply(const Build& build) {
    const Stopwatch stopwatch;
    ReloadEvent event{.error = build.error};
    has_refused_ = false;
    refused_.reset();
    slot->clear_veto();
    swaps_at_refusal_ = owners_swaps();
    try {
        if (build.instance) swap_in(build, event);
    } catch (...) {
        event = {.error = current_error()};
        // A capture began meanwhile, or has none of cuload's work in it. The next poll tries again.
        if (event.error->result() == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) rebuilder_.offer(build);
    }
    event.generation = generation;
    event.compile_ms = build.milliseconds;
    event.swap_ms = stopwatch.milliseconds();
    const LogLevel level = event.ok() ? LogLevel::info : LogLevel::error;
    if (log_enabled(level)) write_log(level, event.message());
    return event;
}

void Reloader::swap_in(const Build& build, ReloadEvent& event) {
    const Handle<Instance>& next = build.instance;
    const ContextScope scope{context_, next->image().name()};
    collect();
    keep_if_refused(build, [&] { load_generation(*next); });
    note_late_tables(*slot->instance());
    event.warnings = next->image().warnings();

    Swap swap{*slot, next, options_.detach_handles};
    if (is_witnessed_capture_open()) throw capture_error();
    refuse_shared_code_addresses(swap.previous(), *next);
    link_forerunners(swap.previous(), *next);
    const bool migrates = options_.migrate || options_.migrate_by_name;
    keep_if_refused(build, [&] { swap.rebind([&](const Variable&) { return migrates; }); });
    // No more work can be queued on the old code now, so after this its variables are final.
    expect_success(synchronize(scope.cuda, context_), "finish the work queued on", next->image().name());
    const Carry carry{swap.previous(), *next, options_, event};
    if (migrates)
        keep_if_refused(build, [&] { swap.rebind([&](const Variable& each) { return carry.has_migrated(each); }); });
    carry.refuse_pointers_elsewhere(swap.importers());
    carry.write();
    swap.commit(event);
    reading = build.reading;
    ++generation;
}

void Reloader::keep_if_refused(const Build& build, const std::function<void()>& step) try {
    step();
} catch (const Error& error) {
    if (error.cause() == Cause::type_mismatch || error.cause() == Cause::not_found) {
        refused_ = Build{.instance = build.instance, .base = build.base, .reading = build.reading};
        has_refused_ = true;
    }
    throw;
}

}  // namespace cuload::detail
