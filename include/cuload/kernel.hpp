#pragma once

#include <array>
#include <cstddef>
#include <cuload/detail/argument.hpp>
#include <cuload/detail/handle.hpp>
#include <cuload/detail/stream.hpp>
#include <cuload/launch.hpp>
#include <cuload/symbols.hpp>
#include <span>

namespace cuload {

namespace detail {
class KernelBinding;
}

struct KernelAttributes {
    int registers = 0;
    int max_threads_per_block = 0;
    std::size_t static_shared_bytes = 0;
    std::size_t max_dynamic_shared_bytes = 0;
    /// Stack and spills, per thread.
    std::size_t local_bytes = 0;
    std::size_t constant_bytes = 0;
    /// In percent, or -1 for the driver's choice.
    int shared_carveout = -1;
};

/// The block size with the best occupancy, or the threads of the block that the kernel requires, and the smallest grid
/// that fills the device with it.
struct Occupancy {
    int grid = 0;
    int block = 0;
};

/// A kernel whose parameters are known only at run time. Cheap to copy; keeps its module loaded.
class CULOAD_API AnyKernel {
public:
    AnyKernel() = default;
    explicit AnyKernel(detail::Handle<detail::KernelBinding> binding) noexcept;

    /// False for a handle that is empty, or that a reload detached. Using such a handle throws.
    bool valid() const noexcept;

    /// `arguments` point at the values, one for each parameter. Only their number can be checked.
    /// Throws `invalid_launch`, `type_mismatch` for a wrong number, `invalid_argument` if the handle is not valid,
    /// or `context_lost` if an earlier kernel faulted. In a process that has a `Buffer` on another device, it also
    /// looks the arguments up among the buffers, and refuses one that the kernel cannot reach.
    void launch(const Launch& config, std::span<const void* const> arguments,
                detail::NullStream null = CULOAD_NULL_STREAM) const;

    /// Adds a launch to an explicit graph, which keeps the code and any `Buffer` among the arguments alive.
    /// The driver's handles and the runtime's both pass, and `config.stream` is not used.
    CUgraphNode_st* add_node(CUgraph_st* graph, detail::Dependencies dependencies, const Launch& config,
                             std::span<const void* const> arguments) const;
    /// Makes a kernel node of an executable graph run this kernel's present code, with these arguments.
    /// cuload must have made the node, by `add_node` or in a capture. Its cluster and whether it is cooperative cannot
    /// change.
    void update_node(CUgraphExec_st* executable, CUgraphNode_st* node, const Launch& config,
                     std::span<const void* const> arguments) const;

    KernelInfo info() const;
    KernelAttributes attributes() const;

    /// These settings outlast a plugin's reloads.
    void reserve_shared_bytes(Size bytes) const;
    void set_shared_carveout(int percent) const;
    /// Allows clusters of more than 8 blocks, which not every GPU runs.
    void allow_large_clusters() const;

    int max_blocks_per_multiprocessor(Dim block, Size shared_bytes = 0) const;
    int max_active_clusters(const Launch& config) const;
    Occupancy best_occupancy(Size shared_bytes = 0) const;

    /// The `CUfunction`. That of a plugin's kernel lasts until the next reload; see `Plugin::pin`.
    CUfunc_st* native() const;

private:
    detail::KernelBinding& binding() const;

    detail::Handle<detail::KernelBinding> binding_;
};

template <class Signature>
class Kernel {
    static_assert(sizeof(Signature*) == 0, "cuload: a kernel's signature is written void(Params...)");
};

/// A kernel whose parameters were checked against `Params` at lookup.
template <class... Params>
class Kernel<void(Params...)> : public AnyKernel {
    static_assert(!(std::is_reference_v<Params> || ...), "cuload: a kernel cannot take a reference; pass a pointer");
    static_assert((detail::copies_as_bytes<Params> && ...), "cuload: kernel parameters must be trivially copyable");

public:
    using AnyKernel::AnyKernel;

    /// Queues the launch and returns. Throws as `launch` does.
    template <detail::NullStream Null = CULOAD_NULL_STREAM>
    void operator()(const Launch& config, const detail::Argument<Params>&... arguments) const {
        launch(config, addresses(arguments...), Null);
    }

    CUgraphNode_st* add_node(CUgraph_st* graph, detail::Dependencies dependencies, const Launch& config,
                             const detail::Argument<Params>&... arguments) const {
        return AnyKernel::add_node(graph, dependencies, config, addresses(arguments...));
    }

    void update_node(CUgraphExec_st* executable, CUgraphNode_st* node, const Launch& config,
                     const detail::Argument<Params>&... arguments) const {
        AnyKernel::update_node(executable, node, config, addresses(arguments...));
    }

private:
    static std::array<const void*, sizeof...(Params)> addresses(const detail::Argument<Params>&... arguments) noexcept {
        return {static_cast<const void*>(__builtin_addressof(arguments))...};
    }
};

}  // namespace cuload
