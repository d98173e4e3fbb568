#pragma once

#include <atomic>
#include <cuload/scope.hpp>
#include <map>
#include <set>
#include <shared_mutex>

#include "runtime/code.hpp"
#include "runtime/swap_lock.hpp"

namespace cuload::detail {

enum class Swappable : bool { no, yes };

/// What handles point at: a module's code or a buffer's memory. A plugin swaps what is in its slot.
class Slot : public Counted {
public:
    Slot(Resident& resident, Swappable swappable)
        : context{resident.resource.context}, resident_{&resident}, swappable_{swappable == Swappable::yes} {}

    /// Keeps a swap out. A slot that cannot be swapped takes no lock.
    std::shared_lock<SwapLock> hold() const {
        return swappable_ ? std::shared_lock{lock_} : std::shared_lock<SwapLock>{};
    }

    /// Only keeps the contents still for a look, and never waits for the GPU, as a swap does. So a stream's host
    /// callback, for which the swap may be waiting, can use it.
    std::unique_lock<std::mutex> peek() const { return std::unique_lock{mutex_}; }
    void refuse_inside_swap() const { const auto held = hold(); }

    /// These need `hold` or `peek`.
    const Handle<Resident>& resident() const noexcept { return resident_; }
    Code& code() const noexcept { return static_cast<Code&>(*resident_); }

    const Context context;

private:
    friend class Function;
    friend class Memory;
    friend class Swap;

    Handle<Resident> resident_;
    const bool swappable_;
    mutable SwapLock lock_;

    /// Guards what a swap must bring along.
    mutable std::mutex mutex_;
    std::set<Memory*> variables_;
    std::set<Function*> functions_;
    /// Every kernel that was ever looked up, by source name, since its attributes outlast its handles.
    std::map<std::string, CUfunction> used_kernels_;
};

/// The slot's context made current, and its contents held still.
class Access : public ContextScope {
public:
    Access(const Slot& slot, std::string_view subject) : ContextScope{slot.context, subject}, held_{slot.hold()} {}

private:
    std::shared_lock<SwapLock> held_;
};

/// A variable or a buffer, shared by all the `Global`s copied from one lookup.
class Memory : public Counted {
public:
    Memory(Slot& owner, CUdeviceptr start, std::string description);
    /// Needs `Access`.
    Memory(Slot& owner, const Variable& found, const VariableType& host_type);
    ~Memory() override;

    const Handle<Slot> slot;
    const std::string name;
    const VariableType type{};
    /// These change in a swap. The variable is null for a buffer.
    const Variable* variable = nullptr;
    CUdeviceptr address = 0;
};

/// A kernel, shared by all the `Kernel`s copied from one lookup.
class Function : public Counted {
public:
    /// Needs `Access`.
    Function(Slot& owner, const KernelInfo& found, std::span<const TypeInfo> host_types);
    ~Function() override;

    const Handle<Slot> slot;
    const std::string name;
    /// Empty for an `AnyKernel`.
    const std::vector<TypeInfo> types;
    /// These change in a swap.
    const KernelInfo* kernel;
    CUfunction handle;
    /// Dynamic shared memory that is known to be allowed, which spares a launch from asking.
    std::atomic<std::int64_t> shared_allowed = 0;
};

}  // namespace cuload::detail
