#pragma once

#include <cuload/plugin.hpp>

#include "reload/rebuilder.hpp"

namespace cuload::detail {

/// What a `Plugin` is: a slot, and the swaps that bring new builds into it.
class Reloader : public Counted {
public:
    /// `reader` is as for a `Rebuilder`.
    Reloader(const std::vector<Path>& files, PluginOptions options, Reader reader = {});

    /// As those of `Plugin`.
    std::optional<ReloadEvent> poll();
    ReloadEvent reload();

    Handle<Slot> slot;
    std::atomic<std::uint64_t> generation = 1;
    /// What the reader gave for the code that runs. A swap changes it.
    std::shared_ptr<const Reading> reading;

private:
    bool is_capturing() const;
    /// How often the plugins that this one imports from have been swapped.
    std::uint64_t owners_swaps() const;
    bool is_worth_a_retry() const;
    ReloadEvent apply(const Build& build);
    void swap_in(const Build& build, ReloadEvent& event);
    /// For the steps at which a handle or an import can refuse the code, and nothing of it has been written yet.
    void keep_if_refused(const Build& build, const std::function<void()>& step);

    PluginOptions options_;
    Handle<Lease> lease_;
    Context context_;
    std::mutex swap_mutex_;
    std::optional<Build> refused_;
    std::atomic<bool> has_refused_ = false;
    std::atomic<std::uint64_t> swaps_at_refusal_ = 0;
    Rebuilder rebuilder_;
};

}  // namespace cuload::detail
