#include "runtime/slot.hpp"

#include "support/error.hpp"

namespace cuload::detail {

SwapLock& swap_lock_of(const Context& context) {
    auto& locks = immortal<std::array<SwapLock, 64>>();
    return locks[static_cast<std::size_t>(context.device) % locks.size()];
}

Handle<Instance> Slot::instance() const {
    const auto lock = peek();
    return instance_;
}

std::vector<std::string> Slot::used_kernels() const {
    std::vector<std::string> names;
    const auto lock = peek();
    names.reserve(used_kernels_.size());
    for (const auto& [name, kernel] : used_kernels_) names.push_back(name);
    return names;
}

std::vector<Found<Variable>> Slot::orphans() const {
    std::vector<Found<Variable>> found;
    const auto lock = peek();
    for (const DataBinding* const each : variables_) {
        if (each->instance && each->instance.get() != instance_.get())
            found.push_back({each->instance, each->variable});
    }
    return found;
}

Hold Slot::hold() {
    Hold held;
    held.enter(swap_lock_of(context), Handle{this});
    return held;
}

void Slot::refuse_if_swapping() const {
    if (!swapping_) return;
    fail(Cause::invalid_argument, "a plugin or its handle was used from inside its own swap",
         "a migration callback must work only on the bytes that it is given");
}

void Slot::enlist(KernelBinding& binding) {
    used_kernels_[binding.name] = {binding.kernel, binding.function};
    kernels_.insert(&binding);
}

void Slot::clear_veto() {
    const auto lock = peek();
    veto_ = nullptr;
    veto_lifted_ = false;
}

void Slot::forget(DataBinding& binding) {
    const auto lock = peek();
    variables_.erase(&binding);
    if (veto_ == &binding) veto_lifted_ = true;
}

void Slot::forget(KernelBinding& binding) {
    const auto lock = peek();
    kernels_.erase(&binding);
    if (veto_ == &binding) veto_lifted_ = true;
}

}  // namespace cuload::detail
