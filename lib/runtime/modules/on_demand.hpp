#pragma once

#include "jit/prepare.hpp"
#include "runtime/instance.hpp"

namespace cuload::detail {

/// A module on demand. Its kernels reach every variable from outside, so a variable need not be the module's own.
class Pieces : public Instance {
public:
    /// A constant that lies elsewhere, and one kernel's copy of it. Nothing keeps the two equal.
    struct Mirror {
        CUdeviceptr copy;
        CUdeviceptr original;
        std::size_t bytes;
    };

    using Instance::Instance;

    /// What the pieces are cut from. It has every variable.
    virtual const Image& ptx() const = 0;
    /// Before `load`: the variables of these symbols are at these addresses. Throws if some code could not follow.
    virtual void use_storage(std::map<std::string, CUdeviceptr> elsewhere) = 0;
    /// These compile and load the kernel, if that is still needed.
    virtual std::vector<Mirror> mirrors_of(const KernelInfo& kernel) = 0;
    virtual bool stands_alone(const KernelInfo& kernel) = 0;
};

/// An instance with a unit for each piece of the partition. Only the storage is compiled now.
Handle<Instance> on_demand(Parted parted, const Context& context, bool background);

}  // namespace cuload::detail
