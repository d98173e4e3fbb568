#pragma once

// A host for a folder of effects, each a .cu file with one kernel that takes no arguments.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "example.hpp"

class EffectsHost {
public:
    /// Every effect may declare these `extern`, and the variables named `shared_...` of the effects before it.
    EffectsHost(std::filesystem::path folder, std::vector<cuload::Import> shared)
        : folder_{std::move(folder)}, shared_{std::move(shared)} {}
    EffectsHost(const EffectsHost&) = delete;
    EffectsHost& operator=(const EffectsHost&) = delete;
    ~EffectsHost() { drop_graph(); }

    /// Takes up new, deleted and edited files, and replays the graph. Returns whether anything had changed.
    bool frame() {
        bool changed = follow_folder();
        for (auto& [name, effect] : effects_) changed |= follow_edits(name, effect);
        if (executable_ == nullptr) build_graph();
        ok(cudaGraphLaunch(executable_, cudaStreamPerThread));
        ok(cudaStreamSynchronize(cudaStreamPerThread));
        for (const auto& [name, effect] : effects_) replayed_ += effect.node != nullptr ? 1 : 0;
        return changed;
    }

    /// From any thread. Returns how many kernels it launched.
    unsigned launch_each() const {
        unsigned launched = 0;
        const std::shared_lock lock{mutex_};
        for (const auto& [name, effect] : effects_) {
            try {
                effect.kernel({.stream = cudaStreamPerThread});
                ++launched;
            } catch (const cuload::Error&) {
                if (effect.kernel.valid()) throw;  // otherwise it is broken, or was renamed just now
            }
        }
        ok(cudaStreamSynchronize(cudaStreamPerThread));
        return launched;
    }

    unsigned long long replayed() const { return replayed_; }
    const cuload::Plugin& plugin(const std::string& name) const { return effects_.at(name).plugin; }

private:
    struct Effect {
        cuload::Plugin plugin;
        cuload::Kernel<void()> kernel{};
        cudaGraphNode_t node = nullptr;
    };

    static void ok(cudaError_t status) {
        if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
    }

    /// What a user interface would make its sliders from.
    static void list_parameters(const cuload::Plugin& plugin) {
        for (const cuload::Variable& variable : plugin.image().variables()) {
            if (variable.internal || !variable.layout) continue;
            for (const cuload::Field& field : variable.layout->scalars) {
                const std::string name = variable.name + (field.name.empty() ? "" : '.' + field.name);
                std::printf("  slider %s: %zu x %s\n", name.c_str(),
                            (field.name.empty() ? variable.size : field.size) / field.element_size,
                            std::string{to_string(field.kind)}.c_str());
            }
        }
    }

    void discover(Effect& effect) {
        const std::vector<cuload::KernelInfo> kernels = effect.plugin.image().kernels();
        if (!effect.kernel.valid() && !kernels.empty()) {
            const auto kernel = effect.plugin.kernel<void()>(kernels.front().symbol);
            const std::lock_guard lock{mutex_};
            effect.kernel = kernel;
        }
        list_parameters(effect.plugin);
    }

    void add(const std::filesystem::path& file) {
        std::vector<cuload::Import> imports = shared_;
        for (const auto& [name, effect] : effects_) {
            for (const cuload::Variable& variable : effect.plugin.image().variables()) {
                if (variable.name.starts_with("shared_"))
                    imports.emplace_back(variable.name, effect.plugin.global<std::byte[]>(variable.name));
            }
        }
        Effect effect{
            cuload::Plugin{file, {.load = {.imports = imports}, .detach_handles = true, .start_broken = true}}};
        std::printf("added %s\n", file.filename().c_str());
        discover(effect);
        const std::lock_guard lock{mutex_};
        effects_.emplace(file.filename(), std::move(effect));
    }

    bool follow_folder() {
        bool changed = false;
        for (const auto& entry : std::filesystem::directory_iterator{folder_}) {
            if (entry.path().extension() != ".cu" || effects_.contains(entry.path().filename())) continue;
            add(entry.path());
            changed = true;
        }
        const auto is_gone = [&](const auto& each) { return !std::filesystem::exists(folder_ / each.first); };
        if (const auto gone = std::ranges::find_if(effects_, is_gone); gone != effects_.end()) {
            std::printf("deleted %s\n", gone->first.c_str());
            const std::lock_guard lock{mutex_};
            effects_.erase(gone);
            changed = true;
        }
        if (changed) drop_graph();
        return changed;
    }

    bool follow_edits(const std::string& name, Effect& effect) {
        const std::optional<cuload::ReloadEvent> event = effect.plugin.poll();
        if (!event) return false;
        std::printf("%s: %s\n", name.c_str(),
                    event->error ? event->error->message().c_str() : event->message().c_str());
        if (!event->ok()) return true;
        discover(effect);
        // A graph goes on running the code that it was given.
        if (executable_ != nullptr && effect.node != nullptr && effect.kernel.valid()) {
            effect.kernel.update_node(executable_, effect.node, {});
        } else {
            drop_graph();
        }
        return true;
    }

    void build_graph() {
        ok(cudaGraphCreate(&graph_, 0));
        std::vector<cudaGraphNode_t> last;
        for (auto& [name, effect] : effects_) {
            effect.node = effect.kernel.valid() ? effect.kernel.add_node(graph_, last, {}) : nullptr;
            if (effect.node != nullptr) last = {effect.node};
        }
        ok(cudaGraphInstantiate(&executable_, graph_, 0));
    }

    void drop_graph() {
        if (executable_ != nullptr) cudaGraphExecDestroy(std::exchange(executable_, nullptr));
        if (graph_ != nullptr) cudaGraphDestroy(std::exchange(graph_, nullptr));
    }

    std::filesystem::path folder_;
    std::vector<cuload::Import> shared_;
    /// Only the thread that calls `frame` changes the effects.
    mutable std::shared_mutex mutex_;
    std::map<std::string, Effect> effects_;
    cudaGraph_t graph_ = nullptr;
    cudaGraphExec_t executable_ = nullptr;
    unsigned long long replayed_ = 0;
};
