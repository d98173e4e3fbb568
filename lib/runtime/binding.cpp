#include "runtime/binding.hpp"

#include "runtime/copies.hpp"
#include "runtime/imports.hpp"
#include "runtime/slot.hpp"
#include "support/error.hpp"

namespace cuload::detail {

Binding::Binding(Slot& owner, Handle<Instance> found, std::string its_name)
    : lease{owner.lease},
      context{owner.context},
      name{std::move(its_name)},
      slot{owner.is_swappable() ? &owner : nullptr},
      lock{owner.is_swappable() || found->imports() != nullptr ? &swap_lock_of(context) : nullptr},
      instance{std::move(found)} {}

std::unique_lock<std::mutex> Binding::peek() const { return slot ? slot->peek() : std::unique_lock<std::mutex>{}; }

void Binding::check() const {
    if (detached) {
        fail(detached->cause(), fmt::format("this handle was detached by a reload: {}", detached->message()),
             "ask valid() first, and look the symbol up again after a reload");
    }
    if (is_valid()) return;
    fail(Cause::context_lost,
         fmt::format("{} cannot be used: the part of the program that it needs has been unloaded", name),
         "drop its handles before dlclose; the CUDA runtime also unloads it when the program exits");
}

DataBinding::DataBinding(Slot& owner, const Found<Variable>& found, HostVariable host_type, std::string_view member)
    : Binding{owner, found.instance, distinct_name(*found.symbol, found.instance->image().variables()).append(member)},
      type{std::move(host_type)},
      path{member},
      variable{found.symbol},
      storage{instance->storage_of(*variable)},
      bytes{variable->size} {
    if (path.empty()) return;
    const VariablePart own = part();
    storage = storage.at(own.offset);
    bytes = own.variable.size;
}

DataBinding::DataBinding(Slot& owner, const DataBinding& whole)
    : Binding{owner, whole.instance, whole.name},
      type{whole.type},
      path{whole.path},
      is_slice{true},
      variable{whole.variable},
      storage{whole.storage},
      bytes{whole.bytes.load()} {}

DataBinding::DataBinding(const Handle<Lease>& its_lease, const Handle<Resource>& memory, std::size_t size,
                         std::string description)
    : Binding{its_lease, std::move(description)}, storage{memory->object.memory}, bytes{size}, allocation{memory} {}

DataBinding::~DataBinding() {
    if (slot) slot->forget(*this);
}

void DataBinding::refuse_write() const {
    fail(Cause::invalid_argument,
         fmt::format("{} cannot be written: it is const in its source, so the kernels may have its value built in",
                     name),
         "declare it __constant__ or __device__, without const or constexpr");
}

void DataBinding::complete_copies() const {
    auto held = peek();
    const auto [owner, copies] = std::pair{instance, storage.copies};
    held = {};
    if (owner && copies != nullptr) copies->complete();
}

KernelBinding::KernelBinding(Slot& owner, const Found<KernelInfo>& found, HostSignature host_types)
    : Binding{owner, found.instance, found.symbol->name},
      types{std::move(host_types)},
      kernel{found.symbol},
      function{instance->function_of(*kernel)} {}

KernelBinding::~KernelBinding() {
    if (slot) slot->forget(*this);
}

void Hold::enter(SwapLock& lock, const Handle<Slot>& slot) {
    if (held_[0].get() == &lock || held_[1].get() == &lock) return;
    if (lock.enter_shared()) {
        held_[held_[0] ? 1 : 0].reset(&lock);
    } else if (slot) {
        slot->refuse_if_swapping();
    }
}

}  // namespace cuload::detail
