#pragma once

#include "jit/inputs.hpp"
#include "live/agreement.hpp"
#include "live/project.hpp"
#include "live/tables.hpp"
#include "runtime/modules/program_unit.hpp"

namespace cuload::detail {

/// What the program has of one file's device code: the fatbin of a unit, or one input of the unit's device link.
struct Part {
    RegisteredUnit unit;
    /// Among `fatbins_of(unit)`.
    std::size_t index;
};

/// The code of one save. It holds no state of the program's, and is never unloaded, so that graphs and kernels in
/// flight need no care.
struct Generation {
    /// A constant of the program's, and one kernel's copy of it, which is brought up to date before each launch.
    struct Mirror {
        CUdeviceptr copy;
        CUdeviceptr original;
        std::size_t bytes;
    };
    struct Kernel {
        const KernelInfo* info;
        CUfunction function;
        std::vector<Mirror> constants{};
    };

    DeviceCode saved;
    /// Null where no kernel differs from the built one.
    Handle<Instance> code{};
    /// Those that do, by the symbols that the program has for them.
    std::map<std::string, Kernel> kernels{};
    /// The variables that saves have added, by name, each with its storage.
    std::map<std::string, std::pair<Variable, CUdeviceptr>> added{};
    /// With those of earlier saves, even where this one has no use for them.
    Tables tables{};
};

/// One part of the running program, and the file that it was compiled from.
class LiveFile {
public:
    /// The PTX that the step makes of this text, for a GPU of the context, in the way that the part was made.
    static Input compile(const Edition& edition, Arch arch, const Context& context, DependencyList* read = nullptr);
    /// What `__CUDA_ARCH__` was, which may be older than the GPU. Host code such as CUB's goes by it.
    static Arch arch_of(const Part& part, const Context& context);

    /// `start` is the file as it was at the start. Throws if the part was not made from that, or cannot be reloaded.
    /// The unit must be in use.
    LiveFile(const BuildStep& step, const Input& start, Part part, const Context& context);

    const Part& part() const noexcept { return part_; }
    Arch arch() const noexcept { return arch_; }

    /// The context must be current for these two.
    /// Loads what has changed. `ready` is the last save, or null.
    Generation build(const Input& saved, const Generation* ready);
    /// Gives the new code of a kernel what the program has set on the built one.
    void carry_attributes(const std::string& symbol, const Generation::Kernel& successor) const;

private:
    void expect_built_from(const BuildStep& step, const Input& start, const Image& fatbin, const Image& code) const;
    Addresses find_variables(const Image& saved, const Generation* ready);
    void note_tables(const Image& saved, const Addresses& addresses, Tables& tables) const;
    std::optional<CUdeviceptr> address_of(const Variable& built);
    void load(Generation& next, Input saved, std::span<const KernelInfo* const> changed, const Addresses& addresses);
    void expect_same_function_addresses(const Generation& next, const Addresses& addresses) const;

    Part part_;
    Context context_;
    Arch arch_;
    bool is_linked_ = false;
    DeviceCode at_start_;
    /// With the symbols that the program has for them.
    Symbols built_;
    Handle<Instance> program_;
};

}  // namespace cuload::detail
