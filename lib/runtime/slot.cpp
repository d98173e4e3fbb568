#include "runtime/slot.hpp"

namespace cuload::detail {

Memory::Memory(Slot& owner, CUdeviceptr start, std::string description)
    : slot{&owner}, name{std::move(description)}, address{start} {}

Memory::Memory(Slot& owner, const Variable& found, const VariableType& host_type)
    : slot{&owner}, name{found.name}, type{host_type}, variable{&found}, address{owner.code().address_of(found)} {
    if (!owner.swappable_) return;
    const std::lock_guard lock{owner.mutex_};
    owner.variables_.insert(this);
}

Memory::~Memory() {
    if (!slot->swappable_) return;
    const std::lock_guard lock{slot->mutex_};
    slot->variables_.erase(this);
}

Function::Function(Slot& owner, const KernelInfo& found, std::span<const TypeInfo> host_types)
    : slot{&owner},
      name{found.name},
      types{host_types.begin(), host_types.end()},
      kernel{&found},
      handle{owner.code().function_of(found)} {
    if (!owner.swappable_) return;
    const std::lock_guard lock{owner.mutex_};
    owner.used_kernels_[name] = handle;
    owner.functions_.insert(this);
}

Function::~Function() {
    if (!slot->swappable_) return;
    const std::lock_guard lock{slot->mutex_};
    slot->functions_.erase(this);
}

}  // namespace cuload::detail
