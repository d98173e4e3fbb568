#pragma once

#include "runtime/slot.hpp"

namespace cuload::detail {

/// Replaces the code in a slot, all or nothing. While one lives, no handle of the slot can be used.
/// The context must be current.
class Swap {
public:
    /// Throws if a live handle would not fit the new code, which must be loaded.
    Swap(Slot& slot, const Handle<Code>& next);

    const Code& old_code() const noexcept { return static_cast<const Code&>(*previous_); }

    /// Points the slot and every handle at the new code. Without it, nothing has changed.
    void commit();

private:
    Slot& slot_;
    Handle<Code> next_;
    /// Declared before the lock, so that the old code is unloaded only after launches have resumed.
    Handle<Resident> previous_;
    std::unique_lock<SwapLock> exclusive_;

    std::map<Memory*, std::pair<const Variable*, CUdeviceptr>> variables_;
    std::map<Function*, std::pair<const KernelInfo*, CUfunction>> functions_;
    std::map<std::string, CUfunction> used_kernels_;
};

}  // namespace cuload::detail
