#pragma once

#include <atomic>
#include <cuload/scope.hpp>
#include <deque>
#include <mutex>

#include "cuda/context.hpp"
#include "diagnose/host_type.hpp"
#include "image/symbols/lookup.hpp"

namespace cuload::detail {

class Copies;
class Imports;
class Instance;

/// Where a variable's bytes are.
struct Storage {
    CUdeviceptr address = 0;
    /// Null unless units of code have copies of it, which every write must reach too.
    Copies* copies = nullptr;
    /// How far into its variable `address` is.
    std::size_t within = 0;

    Storage at(std::size_t offset) const noexcept { return {address + offset, copies, within + offset}; }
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
    virtual Storage storage_of(const Variable& variable);
    virtual CUfunction function_of(const KernelInfo& kernel);
    virtual CUmodule module_of(const std::string& /*symbol*/) { return native(); }

    /// These two compile and load nothing. A variable that is not loaded has never been used.
    virtual bool is_loaded(const Symbol& /*symbol*/) const { return true; }
    /// All the memory that dies with it.
    virtual std::vector<AddressRange> memory();

    /// Null if it has none.
    virtual const Imports* imports() const { return nullptr; }
    bool lists_every_variable() const;

    /// Whether something that it needs, and cannot keep alive, has gone.
    bool is_dead() const noexcept;

    const Context context;
    /// One for each such thing, set until it goes.
    std::vector<std::shared_ptr<const std::atomic<bool>>> lifelines;

protected:
    Image image_;

private:
    bool is_understood() const;

    std::mutex mutex_;
    std::deque<Variable> unlisted_variables_;
    std::deque<KernelInfo> unlisted_kernels_;
};

/// What the driver says of a kernel's parameters; empty before CUDA 12.4.
std::optional<std::vector<Parameter>> parameters_by_driver(CUfunction function);

}  // namespace cuload::detail
