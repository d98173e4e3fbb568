#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <cuload/target.hpp>
#include <optional>
#include <string_view>

namespace cuload::detail {

// Each entry point, with the version whose signature we call. CUDA 12.0 has them all.
#define CULOAD_DRIVER_CALLS(X)                                             \
    X(ctx_get_current, cuCtxGetCurrent, 4000)                              \
    X(ctx_get_device, cuCtxGetDevice, 2000)                                \
    X(ctx_get_id, cuCtxGetId, 12000)                                       \
    X(ctx_pop, cuCtxPopCurrent, 4000)                                      \
    X(ctx_push, cuCtxPushCurrent, 4000)                                    \
    X(ctx_synchronize, cuCtxSynchronize, 2000)                             \
    X(device_get_attribute, cuDeviceGetAttribute, 2000)                    \
    X(device_get_count, cuDeviceGetCount, 2000)                            \
    X(device_get_name, cuDeviceGetName, 2000)                              \
    X(primary_get_state, cuDevicePrimaryCtxGetState, 7000)                 \
    X(primary_release, cuDevicePrimaryCtxRelease, 11000)                   \
    X(primary_retain, cuDevicePrimaryCtxRetain, 7000)                      \
    X(event_create, cuEventCreate, 2000)                                   \
    X(event_destroy, cuEventDestroy, 4000)                                 \
    X(event_query, cuEventQuery, 2000)                                     \
    X(event_record, cuEventRecord, 2000)                                   \
    X(func_get_attribute, cuFuncGetAttribute, 2020)                        \
    X(func_get_module, cuFuncGetModule, 11000)                             \
    X(func_set_attribute, cuFuncSetAttribute, 9000)                        \
    X(graph_add_kernel, cuGraphAddKernelNode, 12000)                       \
    X(graph_destroy_node, cuGraphDestroyNode, 10000)                       \
    X(graph_set_kernel_attribute, cuGraphKernelNodeSetAttribute, 11000)    \
    X(graph_update_kernel, cuGraphExecKernelNodeSetParams, 12000)          \
    X(graph_retain_user_object, cuGraphRetainUserObject, 11030)            \
    X(launch_kernel, cuLaunchKernelEx, 11060)                              \
    X(library_get_module, cuLibraryGetModule, 12000)                       \
    X(library_load, cuLibraryLoadData, 12000)                              \
    X(library_unload, cuLibraryUnload, 12000)                              \
    X(link_add, cuLinkAddData, 6050)                                       \
    X(link_complete, cuLinkComplete, 5050)                                 \
    X(link_create, cuLinkCreate, 6050)                                     \
    X(link_destroy, cuLinkDestroy, 5050)                                   \
    X(mem_alloc, cuMemAlloc, 3020)                                         \
    X(mem_free, cuMemFree, 3020)                                           \
    X(copy_any_now, cuMemcpy, 4000)                                        \
    X(copy_on_device, cuMemcpyDtoDAsync, 3020)                             \
    X(copy_to_device, cuMemcpyHtoDAsync, 3020)                             \
    X(copy_to_host, cuMemcpyDtoHAsync, 3020)                               \
    X(copy_to_host_now, cuMemcpyDtoH, 3020)                                \
    X(memset_8, cuMemsetD8Async, 3020)                                     \
    X(memset_32, cuMemsetD32Async, 3020)                                   \
    X(module_get_function, cuModuleGetFunction, 2000)                      \
    X(module_get_global, cuModuleGetGlobal, 3020)                          \
    X(module_get_loading_mode, cuModuleGetLoadingMode, 11070)              \
    X(module_load, cuModuleLoadDataEx, 2010)                               \
    X(module_unload, cuModuleUnload, 2000)                                 \
    X(occupancy_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(occupancy_block_size, cuOccupancyMaxPotentialBlockSize, 6050)        \
    X(occupancy_clusters, cuOccupancyMaxActiveClusters, 11070)             \
    X(occupancy_cluster_size, cuOccupancyMaxPotentialClusterSize, 11070)   \
    X(occupancy_shared, cuOccupancyAvailableDynamicSMemPerBlock, 10020)    \
    X(pointer_get_attributes, cuPointerGetAttributes, 7000)                \
    X(stream_create, cuStreamCreate, 2000)                                 \
    X(stream_destroy, cuStreamDestroy, 4000)                               \
    X(stream_get_id, cuStreamGetId, 12000)                                 \
    X(stream_wait_event, cuStreamWaitEvent, 3020)                          \
    X(stream_get_capture_info, cuStreamGetCaptureInfo, 11030)              \
    X(stream_get_ctx, cuStreamGetCtx, 9020)                                \
    X(stream_is_capturing, cuStreamIsCapturing, 10000)                     \
    X(stream_synchronize, cuStreamSynchronize, 2000)                       \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010)     \
    X(user_object_create, cuUserObjectCreate, 11030)                       \
    X(user_object_release, cuUserObjectRelease, 11030)

/// `CUmemcpyAttributes`, which headers before 12.8 lack.
struct CopyAttributes {
    /// CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL, the quickest. The driver does not always keep that promise.
    int source_access_order = 2;
    int location_hints[4] = {};
    unsigned flags = 0;
};

struct Driver {
#define CULOAD_MEMBER(member, name, version) PFN_##name##_v##version member = nullptr;
    CULOAD_DRIVER_CALLS(CULOAD_MEMBER)
#undef CULOAD_MEMBER

    /// `cuFuncGetParamInfo` and `cuStreamGetGreenCtx`; null before CUDA 12.4, whose headers are the first to have them.
    CUresult (*func_get_param_info)(CUfunction function, std::size_t index, std::size_t* offset,
                                    std::size_t* size) = nullptr;
    CUresult (*stream_get_green_ctx)(CUstream stream, void** green) = nullptr;
    /// `cuMemcpyBatchAsync` as of CUDA 13.0; null with an older driver.
    CUresult (*copy_batch)(CUdeviceptr* targets, CUdeviceptr* sources, std::size_t* sizes, std::size_t count,
                           CopyAttributes* attributes, std::size_t* first_copies, std::size_t attribute_count,
                           CUstream stream) = nullptr;

    Version version;
    std::string path;
};

/// Opens and initialises the driver on first use. Throws `no_driver`, or `context_lost` in a forked child.
const Driver& driver();

/// The release of the driver that is installed, without starting it.
std::optional<Version> installed_driver();
/// Empty if there is no such library.
std::string installed_driver_path();

/// Whether `driver()` has succeeded in this process.
bool is_driver_started() noexcept;

/// Null wherever `driver()` would throw.
const Driver* try_driver() noexcept;

/// Throws the `Error` for a result other than success. `doing` completes "cannot ...".
[[noreturn]] void fail_in_driver(CUresult result, std::string_view doing, std::string_view subject = {});

inline void expect_success(CUresult result, std::string_view doing, std::string_view subject = {}) {
    if (result != CUDA_SUCCESS) fail_in_driver(result, doing, subject);
}

/// Should a kernel fault later on, the error passes this on.
void suspect_of_faults(std::string suspicion);

/// Whether a result says that the whole context is unusable, and nothing about the call that got it.
bool is_context_failure(CUresult result) noexcept;

}  // namespace cuload::detail
