#include <cuload/plugin.hpp>

#include "reload/reloader.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

class Plugin::State final : public Reloader {
public:
    using Reloader::Reloader;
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

Module Plugin::pin() const { return Module{make<Slot>(slot()->lease, slot()->instance(), Swappable::no)}; }

CUmod_st* Plugin::native() const { return pin().native(); }

}  // namespace cuload
