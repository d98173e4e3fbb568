// cuload::live. The linker's --wrap sends the program's launches, and its questions about kernels, through here.
// This file goes into the user's binary, and needs no libstdc++.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cuload/live.h>

#include <cuload/detail/live.hpp>

namespace live = cuload::detail::live;

namespace {

/// Set before the program's own constructors run, since those may launch.
bool is_on = false;

[[gnu::constructor(101)]] void begin() { is_on = live::begin(); }

live::Config config_of(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes, stream, nullptr, 0};
}

live::Config config_of(const cudaLaunchConfig_t& given) {
    static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
    live::Config config = config_of(given.gridDim, given.blockDim, given.dynamicSmemBytes, given.stream);
    config.attributes = given.attrs;
    config.attribute_count = given.numAttrs;
    return config;
}

/// Only the runtime can set what cudaGetLastError() gives, so it is handed a call that it refuses. One that used a
/// stream would spoil a capture.
cudaError_t as_runtime_result(int result) {
    if (result == 0) return cudaSuccess;
    cudaGetDeviceCount(nullptr);
    return static_cast<cudaError_t>(result);  // where the two have a result in common, they have one number
}

/// Runs the new code if there is any, and otherwise `as_built`. `by_default` is the stream that null stands for.
template <class AsBuilt>
cudaError_t launch(const void* kernel, live::Config config, void** arguments, cudaStream_t by_default,
                   AsBuilt as_built) {
    if (config.stream == nullptr) config.stream = by_default;
    const int result = live::launch(kernel, config, arguments);
    return result == live::not_reloaded ? as_built() : as_runtime_result(result);
}

template <auto Real, bool PerThread, bool Cooperative = false, class Kernel>
cudaError_t launch(Kernel kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
    const auto as_built = [&] { return Real(kernel, grid, block, arguments, shared, stream); };
    if (!is_on) return as_built();
    cudaLaunchAttribute cooperative{};
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    const live::Config config = config_of({grid, block, shared, stream, &cooperative, Cooperative ? 1 : 0});
    return launch(kernel, config, arguments, PerThread ? cudaStreamPerThread : nullptr, as_built);
}

template <auto Real, bool PerThread>
cudaError_t launch(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
    const auto as_built = [&] { return Real(config, kernel, arguments); };
    if (!is_on || config == nullptr) return as_built();
    return launch(kernel, config_of(*config), arguments, PerThread ? cudaStreamPerThread : nullptr, as_built);
}

/// Replaces what the runtime has said of the built code, if new code runs in its place.
template <class T>
cudaError_t amend(cudaError_t said, T* answer, const void* kernel, live::Question question, const live::Config& config,
                  int number = 0) {
    int fresh = 0;
    const int result =
        is_on && said == cudaSuccess ? live::ask(kernel, question, config, number, &fresh) : live::not_reloaded;
    if (result == live::not_reloaded) return said;
    *answer = static_cast<T>(fresh);
    return as_runtime_result(result);
}

live::Config block_of(int threads, size_t shared_bytes) {
    return config_of(dim3{}, dim3{static_cast<unsigned>(threads)}, shared_bytes, nullptr);
}

/// Some programs launch kernels only in captures, so a save may take over just before one. A swap must not come between
/// the start of a capture and the note of it.
template <class Begin>
cudaError_t begin_capture(cudaStream_t stream, Begin real) {
    if (!is_on) return real();
    live::swap_before(stream);
    live::note_captures(1);
    const cudaError_t result = real();
    if (result != cudaSuccess) live::note_captures(-1);
    return result;
}

cudaError_t after_capture(cudaError_t result) {
    const bool has_ended = result == cudaSuccess || result == cudaErrorStreamCaptureInvalidated ||
                           result == cudaErrorStreamCaptureUnjoined;
    if (is_on && has_ended) live::note_captures(-1);
    return result;
}

cudaError_t after_node(cudaError_t result, const cudaKernelNodeParams* parameters) {
    if (is_on && result == cudaSuccess) live::note_node(parameters->func);
    return result;
}

/// `cudaGraphNodeParams`, which headers before 12.2 lack, as far as a kernel's goes.
struct AnyNode {
    cudaGraphNodeType type;
    int reserved[3];
    const void* kernel;
};

cudaError_t after_node(cudaError_t result, const AnyNode* node) {
    if (is_on && result == cudaSuccess && node->type == cudaGraphNodeTypeKernel) live::note_node(node->kernel);
    return result;
}

cudaError_t after_write(cudaError_t result, const void* variable, size_t offset, size_t bytes) {
    if (is_on && result == cudaSuccess) live::note_write(variable, offset, bytes);
    return result;
}

}  // namespace

bool cuload_live_poll() { return is_on && live::poll(); }

// Declares the runtime's own function, and starts the definition of the one that takes its place. The first is weak,
// since no runtime has them all.
#define CULOAD_WRAP(name, ...)                                                                   \
    extern "C" [[gnu::weak, gnu::visibility("default")]] cudaError_t __real_##name(__VA_ARGS__); \
    extern "C" cudaError_t __wrap_##name(__VA_ARGS__)

// These exist a second time, with _ptsz, for code that was compiled with a default stream for each thread.
#define CULOAD_WRAP_STREAM_CALLS(ending, per_thread)                                                                \
    CULOAD_WRAP(__cudaLaunchKernel##ending, CUkern_st* kernel, dim3 grid, dim3 block, void** values, size_t shared, \
                cudaStream_t stream) {                                                                              \
        return launch<__real___cudaLaunchKernel##ending, per_thread>(kernel, grid, block, values, shared, stream);  \
    }                                                                                                               \
    CULOAD_WRAP(cudaLaunchKernel##ending, const void* kernel, dim3 grid, dim3 block, void** values, size_t shared,  \
                cudaStream_t stream) {                                                                              \
        return launch<__real_cudaLaunchKernel##ending, per_thread>(kernel, grid, block, values, shared, stream);    \
    }                                                                                                               \
    CULOAD_WRAP(cudaLaunchCooperativeKernel##ending, const void* kernel, dim3 grid, dim3 block, void** values,      \
                size_t shared, cudaStream_t stream) {                                                               \
        return launch<__real_cudaLaunchCooperativeKernel##ending, per_thread, true>(kernel, grid, block, values,    \
                                                                                    shared, stream);                \
    }                                                                                                               \
    CULOAD_WRAP(cudaLaunchKernelExC##ending, const cudaLaunchConfig_t* config, const void* kernel, void** values) { \
        return launch<__real_cudaLaunchKernelExC##ending, per_thread>(config, kernel, values);                      \
    }                                                                                                               \
    CULOAD_WRAP(cudaGraphLaunch##ending, cudaGraphExec_t graph, cudaStream_t stream) {                              \
        if (is_on) live::swap_before(stream);                                                                       \
        return __real_cudaGraphLaunch##ending(graph, stream);                                                       \
    }                                                                                                               \
    CULOAD_WRAP(cudaStreamBeginCapture##ending, cudaStream_t stream, cudaStreamCaptureMode mode) {                  \
        return begin_capture(stream, [&] { return __real_cudaStreamBeginCapture##ending(stream, mode); });          \
    }                                                                                                               \
    CULOAD_WRAP(cudaStreamBeginCaptureToGraph##ending, cudaStream_t stream, cudaGraph_t graph, const void* nodes,   \
                const void* edges, size_t count, cudaStreamCaptureMode mode) {                                      \
        return begin_capture(stream, [&] {                                                                          \
            return __real_cudaStreamBeginCaptureToGraph##ending(stream, graph, nodes, edges, count, mode);          \
        });                                                                                                         \
    }                                                                                                               \
    CULOAD_WRAP(cudaStreamEndCapture##ending, cudaStream_t stream, cudaGraph_t* graph) {                            \
        return after_capture(__real_cudaStreamEndCapture##ending(stream, graph));                                   \
    }

#define CULOAD_WRAP_WRITES(ending, async_ending)                                                                       \
    CULOAD_WRAP(cudaMemcpyToSymbol##ending, const void* variable, const void* source, size_t bytes, size_t offset,     \
                cudaMemcpyKind kind) {                                                                                 \
        return after_write(__real_cudaMemcpyToSymbol##ending(variable, source, bytes, offset, kind), variable, offset, \
                           bytes);                                                                                     \
    }                                                                                                                  \
    CULOAD_WRAP(cudaMemcpyToSymbolAsync##async_ending, const void* variable, const void* source, size_t bytes,         \
                size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {                                             \
        return after_write(                                                                                            \
            __real_cudaMemcpyToSymbolAsync##async_ending(variable, source, bytes, offset, kind, stream), variable,     \
            offset, bytes);                                                                                            \
    }

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
CULOAD_WRAP_STREAM_CALLS(, false)
CULOAD_WRAP_STREAM_CALLS(_ptsz, true)
CULOAD_WRAP_WRITES(, )
CULOAD_WRAP_WRITES(_ptds, _ptsz)

CULOAD_WRAP(__cudaGetKernel, CUkern_st** handle, const void* kernel) {
    const cudaError_t result = __real___cudaGetKernel(handle, kernel);
    if (is_on && result == cudaSuccess) live::note_handle(*handle, kernel);
    return result;
}

CULOAD_WRAP(cudaGetKernel, CUkern_st** handle, const void* kernel) {
    const cudaError_t result = __real_cudaGetKernel(handle, kernel);
    if (is_on && result == cudaSuccess) live::note_handle(*handle, kernel);
    return result;
}

CULOAD_WRAP(cudaGraphAddKernelNode, cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* before,
            size_t count, const cudaKernelNodeParams* parameters) {
    return after_node(__real_cudaGraphAddKernelNode(node, graph, before, count, parameters), parameters);
}

CULOAD_WRAP(cudaGraphKernelNodeSetParams, cudaGraphNode_t node, const cudaKernelNodeParams* parameters) {
    return after_node(__real_cudaGraphKernelNodeSetParams(node, parameters), parameters);
}

CULOAD_WRAP(cudaGraphExecKernelNodeSetParams, cudaGraphExec_t graph, cudaGraphNode_t node,
            const cudaKernelNodeParams* parameters) {
    return after_node(__real_cudaGraphExecKernelNodeSetParams(graph, node, parameters), parameters);
}

// CUDA 13 put the data of the edges before the count, so the node is the last argument or the one before it.
CULOAD_WRAP(cudaGraphAddNode, cudaGraphNode_t* node, cudaGraph_t graph, const void* before, const void* fourth,
            const AnyNode* fifth, const AnyNode* sixth) {
    const cudaError_t result = __real_cudaGraphAddNode(node, graph, before, fourth, fifth, sixth);
    int version = 0;
    return is_on && cudaRuntimeGetVersion(&version) == cudaSuccess
               ? after_node(result, version >= 13000 ? sixth : fifth)
               : result;
}

CULOAD_WRAP(cudaGraphNodeSetParams, cudaGraphNode_t node, const AnyNode* parameters) {
    return after_node(__real_cudaGraphNodeSetParams(node, parameters), parameters);
}

CULOAD_WRAP(cudaGraphExecNodeSetParams, cudaGraphExec_t graph, cudaGraphNode_t node, const AnyNode* parameters) {
    return after_node(__real_cudaGraphExecNodeSetParams(graph, node, parameters), parameters);
}

CULOAD_WRAP(cudaKernelSetAttributeForDevice, CUkern_st* kernel, cudaFuncAttribute which, int value, int device) {
    const cudaError_t result = __real_cudaKernelSetAttributeForDevice(kernel, which, value, device);
    if (is_on) live::note_new_attributes(kernel);
    return result;
}

CULOAD_WRAP(cudaFuncSetAttribute, const void* kernel, cudaFuncAttribute which, int value) {
    const cudaError_t result = __real_cudaFuncSetAttribute(kernel, which, value);
    if (is_on) live::note_new_attributes(kernel);
    return result;
}

CULOAD_WRAP(cudaFuncGetAttributes, cudaFuncAttributes* all, const void* kernel) {
    cudaError_t result = __real_cudaFuncGetAttributes(all, kernel);
    const auto ask = [&](auto cudaFuncAttributes::* member, CUfunction_attribute which) {
        if (result == cudaSuccess)
            result = amend(result, &(all->*member), kernel, live::Question::attribute, {}, which);
    };
    ask(&cudaFuncAttributes::numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS);
    ask(&cudaFuncAttributes::maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    ask(&cudaFuncAttributes::sharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    ask(&cudaFuncAttributes::localSizeBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    ask(&cudaFuncAttributes::maxDynamicSharedSizeBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    constexpr int first_with_clusters = 90;
    if (result != cudaSuccess || all->binaryVersion < first_with_clusters) return result;
    ask(&cudaFuncAttributes::requiredClusterWidth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    ask(&cudaFuncAttributes::requiredClusterHeight, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    ask(&cudaFuncAttributes::requiredClusterDepth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
    return result;
}

CULOAD_WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void* kernel, int threads,
            size_t shared) {
    return amend(__real_cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared), blocks, kernel,
                 live::Question::active_blocks, block_of(threads, shared));
}

CULOAD_WRAP(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* kernel, int threads,
            size_t shared, unsigned flags) {
    return amend(__real_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared, flags),
                 blocks, kernel, live::Question::active_blocks, block_of(threads, shared));
}

CULOAD_WRAP(cudaOccupancyAvailableDynamicSMemPerBlock, size_t* bytes, const void* kernel, int blocks, int threads) {
    return amend(__real_cudaOccupancyAvailableDynamicSMemPerBlock(bytes, kernel, blocks, threads), bytes, kernel,
                 live::Question::shared_room, block_of(threads, 0), blocks);
}

CULOAD_WRAP(cudaOccupancyMaxActiveClusters, int* clusters, const void* kernel, const cudaLaunchConfig_t* config) {
    const cudaError_t said = __real_cudaOccupancyMaxActiveClusters(clusters, kernel, config);
    return config == nullptr ? said
                             : amend(said, clusters, kernel, live::Question::active_clusters, config_of(*config));
}

CULOAD_WRAP(cudaOccupancyMaxPotentialClusterSize, int* size, const void* kernel, const cudaLaunchConfig_t* config) {
    const cudaError_t said = __real_cudaOccupancyMaxPotentialClusterSize(size, kernel, config);
    return config == nullptr ? said : amend(said, size, kernel, live::Question::cluster_size, config_of(*config));
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
