#pragma once

#include <array>

#include "diagnose/host_type.hpp"
#include "image/types/members.hpp"
#include "runtime/instance.hpp"
#include "runtime/resource.hpp"
#include "runtime/swap_lock.hpp"

// What handles point at. All the handles that are copied from one lookup share a binding.

namespace cuload::detail {

struct PointerCells;
class Slot;

/// What is not const here changes in a swap, and needs a `Hold` or `peek`.
class Binding : public Counted {
public:
    /// Only keeps it still for a look, and never waits for the GPU, as a swap does. So a stream's host callback, for
    /// which the swap may be waiting, can use it.
    std::unique_lock<std::mutex> peek() const;

    bool is_valid() const noexcept { return !detached && !(instance && instance->is_dead()); }
    /// Throws unless it is valid.
    void check() const;

    /// Null for the program's own code.
    const Handle<Lease> lease;
    const Context context;
    const std::string name;
    /// Null unless it is a plugin's.
    const Handle<Slot> slot;
    /// Null where no swap can affect it.
    SwapLock* const lock = nullptr;

    /// Null for a buffer, and once it is detached.
    Handle<Instance> instance;
    /// Why a reload left it behind.
    std::optional<Error> detached;

protected:
    Binding(const Handle<Lease>& its_lease, std::string description)
        : lease{its_lease}, context{lease->context}, name{std::move(description)} {}
    Binding(Slot& owner, Handle<Instance> found, std::string its_name);
};

/// A variable, a member of one, or a buffer.
class DataBinding : public Binding {
public:
    /// `member` is a path such as `.lamps[2]`, or empty.
    DataBinding(Slot& owner, const Found<Variable>& found, HostVariable host_type, std::string_view member);
    /// For a slice of the bytes of `whole`, which must be kept still.
    DataBinding(Slot& owner, const DataBinding& whole);
    ~DataBinding() override;

    /// What a graph that uses it must keep.
    Handle<Counted> keeper() const { return instance ? Handle<Counted>{instance} : Handle<Counted>{allocation}; }

    /// Before a write that is captured, and with no swap lock held; see `Copies::complete`.
    void complete_copies() const;

    /// Throws for a variable that is `read_only`. The binding must be held.
    void check_writable() const {
        if (variable != nullptr && variable->read_only) refuse_write();
    }

    /// Its own part of the variable, which must be there.
    VariablePart part() const { return part_of(*variable, path, instance->image().name()); }

    const HostVariable type;
    const std::string path;
    /// Its users go by offsets in bytes, which mean nothing in another layout.
    const bool is_slice = false;
    /// The whole of it, of which `storage` and `bytes` cover only the part at `path`. Null for a buffer.
    const Variable* variable = nullptr;
    Storage storage;
    /// May be read at any time.
    std::atomic<std::size_t> bytes;
    /// Only of a buffer.
    const Handle<Resource> allocation;
    /// Only of an import, where code keeps the address.
    Handle<PointerCells> cells;

protected:
    DataBinding(const Handle<Lease>& its_lease, const Handle<Resource>& memory, std::size_t size,
                std::string description);

private:
    [[noreturn]] void refuse_write() const;
};

class KernelBinding : public Binding {
public:
    KernelBinding(Slot& owner, const Found<KernelInfo>& found, HostSignature host_types);
    ~KernelBinding() override;

    /// Empty for an `AnyKernel`.
    const HostSignature types;
    const KernelInfo* kernel;
    CUfunction function;
    /// Dynamic shared memory that is known to be allowed, which spares a launch from asking.
    std::atomic<std::int64_t> shared_allowed = 0;
    /// It has been launched without dynamic shared memory, which the message of a later fault says.
    std::atomic<bool> lacked_shared = false;
};

/// Keeps swaps out while bindings are in use, and refuses those that are no longer valid.
class Hold {
public:
    Hold() = default;
    explicit Hold(const Binding& binding) { add(binding); }

    /// Of at most two devices, the lower first.
    void add(const Binding& binding) {
        if (binding.lock != nullptr) enter(*binding.lock, binding.slot);
        if (!binding.is_valid()) binding.check();
    }
    void enter(SwapLock& lock, const Handle<Slot>& slot);

private:
    std::array<std::unique_ptr<SwapLock, SwapLock::Leave>, 2> held_;
};

/// A binding's context made current, and the binding held.
class Access : public ContextScope {
public:
    explicit Access(const Binding& binding) : ContextScope{binding.context, binding.name}, hold_{binding} {}

private:
    Hold hold_;
};

/// Both belong to an instance, which must outlive this.
struct LoadedKernel {
    const KernelInfo* info = nullptr;
    CUfunction function = nullptr;
};

}  // namespace cuload::detail
