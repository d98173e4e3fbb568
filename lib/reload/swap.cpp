#include "reload/swap.hpp"

#include <algorithm>

#include "diagnose/reload_errors.hpp"
#include "runtime/imports.hpp"
#include "runtime/kernels/attributes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Those that are not dying just now.
template <class B, class Move>
void take_live(const std::set<B*>& bindings, std::vector<Move>& moves) {
    moves.reserve(bindings.size());
    for (B* const binding : bindings) {
        if (binding->detached || !binding->try_retain()) continue;
        moves.push_back({Handle<B>{binding}});
        binding->release();
    }
}

}  // namespace

std::vector<const KernelInfo*> kernels_named(const Image& image, const std::vector<std::string>& names) {
    std::vector<const KernelInfo*> kernels;
    for (const std::string& name : names) {
        const KernelInfo unnamed{{.name = name}};
        if (const KernelInfo* const kernel = successor(unnamed, {unnamed}, image.kernels())) kernels.push_back(kernel);
    }
    return kernels;
}

Swap::Swap(Slot& slot, const Handle<Instance>& next, bool detach) : slot_{slot}, next_{next}, detach_{detach} {
    // Loading a unit holds up launches, so it is best done before they are held up for longer.
    for (const KernelInfo* const kernel : kernels_named(next->image(), slot.used_kernels())) next->function_of(*kernel);

    if (SwapLock& lock = swap_lock_of(slot.context); lock.enter()) exclusive_.reset(&lock);
    slot.refuse_if_swapping();
    std::map<std::string, CUfunction> used;
    {
        const auto lock = slot.peek();
        previous_ = slot.instance_;
        used = slot.used_kernels_;
        take_live(slot.variables_, variables_);
        take_live(slot.kernels_, kernels_);
    }
    for (const KernelInfo* const kernel : kernels_named(next->image(), slot.used_kernels()))
        copy_attributes(used.at(kernel->name), used_kernels_[kernel->name] = next->function_of(*kernel),
                        slot.context.device);
    slot.swapping_ = true;
}

Swap::~Swap() { slot_.swapping_ = false; }

void Swap::leave_behind(const Binding& binding, const Error& misfit, bool may_veto) {
    if (detach_ || !may_veto) return;
    if (const auto lock = slot_.peek()) slot_.veto_ = &binding;
    throw refuse_reload(misfit);
}

void Swap::rebind(const Callback<bool(const Variable&)>& migrated) {
    const Image& image = next_->image();
    for (auto& [binding, variable, storage, misfit] : variables_) {
        const Variable& old = *binding->variable;
        variable = successor(old, binding->instance->image().variables(), image.variables());
        const bool imported = static_cast<bool>(binding->cells);
        const bool stretches = variable != nullptr && binding->type.unbounded && !imported && migrated(*variable);
        misfit = variable_misfit(old, variable, image, {binding->type, stretches, imported});
        if (misfit) {
            variable = nullptr;
            // An import that an earlier reload left behind only waits for its variable to come back.
            leave_behind(*binding, *misfit, !old.internal && binding->instance.get() == previous_.get());
        } else {
            storage = next_->storage_of(*variable);
        }
    }
    for (auto& [binding, kernel, function, misfit] : kernels_) {
        kernel = successor(*binding->kernel, previous_->image().kernels(), image.kernels());
        misfit = kernel_misfit(*binding->kernel, kernel, image, binding->types);
        if (misfit) {
            kernel = nullptr;
            leave_behind(*binding, *misfit, true);
        } else {
            function = next_->function_of(*kernel);
        }
    }
}

void Swap::repoint_importers() const {
    const auto follow = [&](bool forward) {
        for (const auto& [binding, variable, storage, misfit] : variables_) {
            if (binding->cells && variable != nullptr)
                binding->cells->follow((forward ? storage : binding->storage).address);
        }
    };
    try {
        follow(true);
    } catch (...) {
        follow(false);
        throw;
    }
}

void Swap::commit(ReloadEvent& event) {
    std::set<std::string> detached;
    std::set<std::string> orphaned;
    for (const auto& each : variables_) {
        if (each.misfit && !each.binding->variable->internal)
            (each.binding->cells ? orphaned : detached).insert(each.binding->name);
    }
    for (const auto& each : kernels_) {
        if (each.misfit) detached.insert(each.binding->name);
    }
    event.detached.assign(detached.begin(), detached.end());
    if (!orphaned.empty()) {
        event.warnings.push_back(fmt::format(
            "importers keep an old copy, which this plugin no longer shares, until both sides agree again: {}",
            join({orphaned.begin(), orphaned.end()}, ", ")));
    }
    retired_.reserve(variables_.size() + kernels_.size());
    repoint_importers();

    // Handles may have died meanwhile, but none can have been made.
    const auto lock = slot_.peek();
    const auto move = [&](Binding& binding, std::optional<Error>& misfit) {
        retired_.push_back(std::exchange(binding.instance, misfit ? Handle<Instance>{} : next_));
        binding.detached = misfit;
    };
    for (auto& [binding, variable, storage, misfit] : variables_) {
        if (misfit && binding->cells) continue;
        move(*binding, misfit);
        binding->variable = variable;
        binding->storage = storage;
        if (variable != nullptr) binding->bytes = variable->size;
    }
    for (auto& [binding, kernel, function, misfit] : kernels_) {
        move(*binding, misfit);
        binding->kernel = kernel;
        binding->function = function;
        binding->shared_allowed = 0;
    }
    slot_.used_kernels_.swap(used_kernels_);
    slot_.instance_ = next_;
    ++slot_.swaps_;
}

}  // namespace cuload::detail
