#include "reload/swap.hpp"

#include <algorithm>

#include "diagnose/reload_errors.hpp"
#include "reload/carry_rules.hpp"
#include "reload/heritage.hpp"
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

/// What has become of the kernels of these source names. A name that several have now is left out.
std::vector<const KernelInfo*> kernels_named(const Image& image, const std::vector<std::string>& names) {
    std::vector<const KernelInfo*> kernels;
    for (const std::string& name : names) {
        const auto namesakes = std::ranges::equal_range(image.kernels(), name, {}, &KernelInfo::name);
        if (namesakes.size() == 1) kernels.push_back(&namesakes.front());
    }
    return kernels;
}

}  // namespace

std::vector<const Symbol*> symbols_in_use(const Slot& slot, const Image& next) {
    std::vector<const Symbol*> symbols;
    for (const std::string& name : slot.used_kernels()) {
        for (const KernelInfo& kernel : std::ranges::equal_range(next.kernels(), name, {}, &KernelInfo::name))
            symbols.push_back(&kernel);
    }
    const Handle<Instance> now = slot.instance();
    std::vector<Found<Variable>> used = slot.orphans();
    for (const Variable& each : now->image().variables()) {
        if (now->is_loaded(each)) used.push_back({now, &each});
    }
    for (const auto& [instance, old] : used) {
        if (const Variable* const variable = successor(*old, instance->image().variables(), next.variables()))
            symbols.push_back(variable);
    }
    return symbols;
}

/// Loading a unit may compile it, and holds up launches, so it is done before the lock is taken. Another thread may
/// look more up meanwhile.
void Swap::lock_when_loaded() {
    slot_.refuse_inside_swap();
    do {
        exclusive_.reset();
        for (const Symbol* const symbol : symbols_in_use(slot_, next_->image())) next_->module_of(symbol->symbol);
        if (SwapLock& lock = swap_lock_of(slot_.context); lock.enter()) exclusive_.reset(&lock);
    } while (!std::ranges::all_of(symbols_in_use(slot_, next_->image()),
                                  [&](const Symbol* each) { return next_->is_loaded(*each); }));
}

void Swap::find_importers() {
    importers_.reserve(variables_.size());
    const std::lock_guard lock{PointerCells::mutex()};
    std::set<Instance*> seen{previous_.get(), next_.get(), nullptr};
    for (const auto& each : variables_) {
        Instance* const importer = each.binding->cells ? each.binding->cells->importer : nullptr;
        if (!seen.insert(importer).second || !importer->try_retain()) continue;
        importers_.emplace_back(importer);
        importer->release();
    }
}

Swap::Swap(Slot& slot, const Handle<Instance>& next, bool detach) : slot_{slot}, next_{next}, detach_{detach} {
    lock_when_loaded();
    std::map<std::string, LoadedKernel> used;
    {
        const auto lock = slot.peek();
        previous_ = slot.instance_;
        used = slot.used_kernels_;
        take_live(slot.variables_, variables_);
        take_live(slot.kernels_, kernels_);
    }
    for (const KernelInfo* const kernel : kernels_named(next->image(), slot.used_kernels()))
        copy_attributes(used.at(kernel->name), used_kernels_[kernel->name] = {kernel, next->function_of(*kernel)},
                        slot.context.device);
    find_importers();
    slot.swapping_ = true;
}

Swap::~Swap() { slot_.swapping_ = false; }

void Swap::leave_behind(const Binding& binding, const Error& misfit, bool may_veto) {
    if (detach_ || !may_veto) return;
    if (const auto lock = slot_.peek()) slot_.veto_ = &binding;
    throw refuse_reload(misfit);
}

void Swap::rebind(const std::function<bool(const Variable&)>& migrated) {
    const Image& image = next_->image();
    for (auto& [binding, variable, place, misfit] : variables_) {
        const Variable& old = *binding->variable;
        variable = successor(old, binding->instance->image().variables(), image.variables());
        const bool imported = static_cast<bool>(binding->cells);
        const bool stretches = variable != nullptr && binding->type.unbounded && !imported && migrated(*variable);
        misfit = variable_misfit(old, variable, image,
                                 {binding->type, stretches, imported, binding->path, binding->is_slice});
        if (misfit) {
            variable = nullptr;
            // An import that an earlier reload left behind only waits for its variable to come back.
            leave_behind(*binding, *misfit, !old.internal && binding->instance.get() == previous_.get());
        } else {
            const VariablePart part = part_of(*variable, binding->path, image.name());
            place = {next_->storage_of(*variable).at(part.offset), part.variable.size};
        }
    }
    const bool keeps_tables = keeps_virtual_tables(*previous_, *next_);
    const bool keeps_functions = keeps_code_addresses(*previous_, *next_);
    const auto is_outdated = [&](const Parameter& each) {
        const CodeReach reach = each.type ? reach_of(*each.type) : CodeReach{};
        return (reach.virtual_tables && !keeps_tables) || (reach.functions && !keeps_functions);
    };
    for (auto& [binding, kernel, function, misfit] : kernels_) {
        kernel = successor(*binding->kernel, previous_->image().kernels(), image.kernels());
        misfit = kernel_misfit(*binding->kernel, kernel, image, binding->types);
        if (!misfit && std::ranges::any_of(binding->kernel->params, is_outdated))
            misfit = outdated_arguments(*binding->kernel, image);
        if (misfit) {
            kernel = nullptr;
            leave_behind(*binding, *misfit, true);
        } else {
            function = next_->function_of(*kernel);
        }
    }
}

void Swap::repoint_importers() const {
    if (std::ranges::none_of(variables_, [](const auto& each) { return static_cast<bool>(each.binding->cells); }))
        return;
    const SideStream stream{"point importers at their variables"};
    const std::lock_guard lock{PointerCells::mutex()};
    const auto follow = [&](bool forward) {
        for (const auto& [binding, variable, place, misfit] : variables_) {
            if (binding->cells && variable != nullptr && place.storage.address != binding->storage.address)
                binding->cells->follow((forward ? place.storage : binding->storage).address, stream);
        }
        stream.finish();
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
    for (auto& [binding, variable, place, misfit] : variables_) {
        if (misfit && binding->cells) continue;
        move(*binding, misfit);
        binding->variable = variable;
        binding->storage = place.storage;
        if (variable != nullptr) binding->bytes = place.bytes;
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
