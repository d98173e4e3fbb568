#pragma once

#include <atomic>
#include <cuload/scope.hpp>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "cuda/context.hpp"
#include "diagnose/host_type.hpp"
#include "image/symbols/lookup.hpp"
#include "rewrite/elsewhere.hpp"

namespace cuload::detail {

class Copies;
class Imports;
class Instance;
class Resource;
struct Forerunner;

/// Where a variable's bytes are.
struct Storage {
    CUdeviceptr address = 0;
    /// Null unless units of code have copies of it, which every write must reach too.
    Copies* copies = nullptr;
    /// How far into its variable `address` is.
    std::size_t within = 0;
    /// Null unless a reload has moved it.
    const std::vector<Forerunner>* forerunners = nullptr;

    Storage at(std::size_t offset) const noexcept { return {address + offset, copies, within + offset, forerunners}; }
    /// Whether a write goes to `address` alone.
    bool is_single() const noexcept;
};

/// Leads to an instance for as long as someone else keeps that alive.
class WeakInstance {
public:
    explicit WeakInstance(Instance* instance) noexcept : instance_{instance} {}

    bool has_ended() const noexcept { return instance_.load(std::memory_order_relaxed) == nullptr; }
    Handle<Instance> lock();
    void end();

private:
    std::mutex mutex_;
    std::atomic<Instance*> instance_;
};

/// A variable as an earlier generation of its plugin has it. Writes reach it too, since a graph may run that code.
struct Forerunner {
    std::shared_ptr<WeakInstance> owner;
    Storage storage;
};

/// What a generation of a plugin has from the earlier ones, by its own symbols. It is complete before any lookup.
struct Heritage {
    /// Of the variables that lie elsewhere: the units in which they were first loaded.
    std::map<std::string, Handle<Resource>> homes{};
    std::map<std::string, std::vector<Forerunner>> forerunners{};
    /// The initial values that have addresses in them, as the driver worked them out.
    std::map<std::string, std::vector<std::byte>> initial_values{};
    /// The code is known to take the addresses of functions only for its virtual tables.
    bool has_only_virtual_calls = false;
    /// Each function whose address is taken, in order, with the name of the variable whose initial value shows that
    /// address. Empty where code takes one, or may.
    std::optional<std::vector<std::pair<std::string, std::string>>> listed_functions{};
};

/// One unit's copy of a constant.
struct ConstantCopy {
    std::string symbol;
    CUdeviceptr address;
};

struct AddressRange {
    std::uint64_t start;
    std::uint64_t size;
};

/// A symbol, and the instance that has it. Both are null after a miss.
template <class T>
struct Found {
    Handle<Instance> instance{};
    const T* symbol = nullptr;
};

/// One generation of a module in one context: its symbols, the storage of its variables, and the units of code that
/// are bound to that storage. Any thread may use it, with the context current.
class Instance : public Counted {
public:
    Instance(const Context& its_context, const Image& image) : context{its_context}, image_{image} {}
    ~Instance() override { weak->end(); }

    /// Makes what has been compiled usable. It waits for the GPU, and may be called again after it has thrown.
    virtual void load() {}
    /// Compiles the units of these symbols if that is still needed, and returns when it is done or at once.
    virtual void compile(std::span<const Symbol* const> /*symbols*/, Wait /*wait*/) {}

    virtual const Image& image() const { return image_; }
    virtual std::string log() const { return {}; }
    virtual CUmodule native() const = 0;

    /// Where the image was not wholly understood, the driver is asked too.
    virtual Found<Variable> find_variable(std::string_view name, Miss miss);
    /// `assumed` are the parameters of a kernel that only the driver knows, if it does not tell them.
    virtual Found<KernelInfo> find_kernel(std::string_view name, Miss miss, const HostSignature* assumed);

    /// These compile and load the unit that has it, if that is still needed.
    Storage storage_of(const Variable& variable);
    /// The same, of a variable that does not lie elsewhere, and with no regard to its forerunners.
    virtual Storage own_storage_of(const Variable& variable);
    virtual CUfunction function_of(const KernelInfo& kernel);
    virtual CUmodule module_of(const std::string& /*symbol*/) { return native(); }
    /// Empty unless the kernel has a unit of its own.
    virtual std::vector<ConstantCopy> copies_in(const KernelInfo& /*kernel*/) { return {}; }
    /// What keeps a variable's storage alive, and nothing more. Null where that is not cuload's.
    virtual Handle<Resource> unit_of(const std::string& symbol);

    /// These two compile and load nothing. A variable that is not loaded has never been used.
    virtual bool is_loaded(const Symbol& /*symbol*/) const { return true; }
    /// All the memory of its own units.
    virtual std::vector<AddressRange> memory();

    /// Null if it has none.
    virtual const Imports* imports() const { return nullptr; }
    bool lists_every_variable() const;

    /// Whether something that it needs, and cannot keep alive, has gone.
    bool is_dead() const noexcept;

    const Context context;
    /// One for each such thing, set until it goes.
    std::vector<std::shared_ptr<const std::atomic<bool>>> lifelines;
    /// As in `Task`.
    Addresses elsewhere;
    Heritage heritage;
    const std::shared_ptr<WeakInstance> weak = std::make_shared<WeakInstance>(this);

protected:
    Image image_;

private:
    bool is_understood() const;

    std::mutex mutex_;
    std::deque<Variable> unlisted_variables_;
    std::deque<KernelInfo> unlisted_kernels_;
};

/// The initial value of a variable with an address in it, from an instance whose kernels have not run yet.
std::vector<std::byte> read_initial_value(Instance& instance, const Variable& variable);

/// What the driver says of a kernel's parameters; empty before CUDA 12.4.
std::optional<std::vector<Parameter>> parameters_by_driver(CUfunction function);

}  // namespace cuload::detail
