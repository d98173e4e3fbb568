#pragma once

#include <cuload/plugin.hpp>
#include <functional>

#include "runtime/slot.hpp"

namespace cuload::detail {

/// Replaces the instance in a slot, all or nothing. While one lives, no other thread can use a handle of any plugin
/// on the device, nor launch code that imports from one. The context must be current.
class Swap {
public:
    /// `next` must be loaded. With `detach`, a handle that does not fit it is left behind instead of refusing the swap.
    Swap(Slot& slot, const Handle<Instance>& next, bool detach);
    Swap(const Swap&) = delete;
    Swap& operator=(const Swap&) = delete;
    ~Swap();

    Instance& previous() const noexcept { return *previous_; }
    /// The instances that import from the slot.
    const std::vector<Handle<Instance>>& importers() const noexcept { return importers_; }

    /// Finds each live handle's place in the new instance, and throws if one refuses. A `Global<T[]>` takes on the
    /// new length of a variable for which `migrated` holds.
    void rebind(const std::function<bool(const Variable&)>& migrated);

    /// Points the slot and the handles at the new instance. Without it, nothing has changed.
    void commit(ReloadEvent& event);

private:
    struct Extent {
        Storage storage{};
        std::size_t bytes = 0;
    };

    template <class B, class Info, class Place>
    struct Move {
        Handle<B> binding;
        const Info* symbol = nullptr;
        Place place{};
        /// Why it cannot follow, if `symbol` is null.
        std::optional<Error> misfit{};
    };

    void lock_when_loaded();
    void find_importers();
    void leave_behind(const Binding& binding, const Error& misfit, bool may_veto);
    void repoint_importers() const;

    Slot& slot_;
    Handle<Instance> next_;
    bool detach_;

    // Declared before the lock, so that old code is unloaded only after launches have resumed.
    Handle<Instance> previous_;
    std::vector<Handle<Instance>> retired_;
    std::vector<Handle<Instance>> importers_;
    std::vector<Move<DataBinding, Variable, Extent>> variables_;
    std::vector<Move<KernelBinding, KernelInfo, CUfunction>> kernels_;
    std::map<std::string, LoadedKernel> used_kernels_;

    std::unique_ptr<SwapLock, SwapLock::Leave> exclusive_;
};

/// What a swap would need of the next image: the kernels that were looked up, and the variables that may have values.
std::vector<const Symbol*> symbols_in_use(const Slot& slot, const Image& next);

}  // namespace cuload::detail
