// A stand-in for the CUDA runtime, so that a program from nvcc runs on the stand-in driver. No kernel's code runs.
// Each launch adds a line of JSON to the file that FAKE_LAUNCHES names.
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <cstring>
#include <cuload/cuload.hpp>
#include <fstream>
#include <list>

#include "cuda/driver.hpp"
#include "fake/driver.hpp"
#include "support/files.hpp"

namespace {

using cuload::detail::driver;

struct Unit {
    CUmodule module = nullptr;
    std::vector<std::pair<void**, std::string>> managed{};
};

/// Filled before `main`, and never destroyed.
struct Registry {
    CUcontext context = nullptr;
    std::list<cuload::Module> modules;
    std::list<Unit> units;
    /// By the stub's address, and by the handle, which is the function itself.
    std::map<const void*, CUfunction> kernels;
    std::map<const void*, CUdeviceptr> variables;
};

void write_down(const fake::Launched& launched) {
    const CUlaunchConfig& config = launched.config;
    const bool cooperative = config.numAttrs == 1 && config.attrs->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    std::string attributes;
    for (const auto& [which, value] : launched.attributes) attributes += fmt::format(R"(, "{}": {})", which, value);
    std::ofstream{cuload::detail::environment("FAKE_LAUNCHES"), std::ios::app}
        << fmt::format(R"({{"symbol": "{}", "code": "{}", "launch": [{}, {}, {}, {}, {}]{}}})"
                       "\n",
                       launched.symbol, launched.code, config.gridDimX, config.blockDimX, config.sharedMemBytes,
                       reinterpret_cast<std::uintptr_t>(config.hStream), cooperative, attributes);
}

/// Makes the context current, as each call to the runtime does.
Registry& runtime() {
    static Registry* const only = [] {
        auto* const fresh = new Registry;
        driver().primary_retain(&fresh->context, 0);
        fake::change([](fake::State& state) { state.on_launch = write_down; });
        return fresh;
    }();
    if (fake::current_context() == nullptr) driver().ctx_push(only->context);
    return *only;
}

thread_local cudaError_t last_error = cudaSuccess;
thread_local cudaLaunchConfig_t pushed;

cudaError_t noted(CUresult result) {
    if (result != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(result);
    return static_cast<cudaError_t>(result);
}

cudaError_t launch(const void* kernel, dim3 grid, dim3 block, size_t shared, cudaStream_t stream,
                   bool cooperative = false) {
    CUlaunchAttribute attribute{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {}, {}};
    const CUlaunchConfig config{grid.x,
                                grid.y,
                                grid.z,
                                block.x,
                                block.y,
                                block.z,
                                static_cast<unsigned>(shared),
                                stream,
                                &attribute,
                                cooperative ? 1U : 0U};
    return noted(driver().launch_kernel(&config, runtime().kernels.at(kernel), nullptr, nullptr));
}

cudaStream_t per_thread(cudaStream_t stream) { return stream == nullptr ? cudaStreamPerThread : stream; }

std::byte* storage_of(const void* symbol) { return reinterpret_cast<std::byte*>(runtime().variables.at(symbol)); }

Unit& unit_of(void** handle) { return *reinterpret_cast<Unit*>(handle); }

CUdeviceptr address_in(const Unit& unit, const char* symbol) {
    CUdeviceptr address = 0;
    driver().module_get_global(&address, nullptr, unit.module, symbol);
    return address;
}

cudaError_t set_capturing(bool capturing) {
    fake::change([&](fake::State& state) { state.capturing = capturing; });
    return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-*, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the runtime's own names
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
    const std::byte* const fatbin = static_cast<const std::byte* const*>(wrapper)[1];
    constexpr std::size_t header_size = 16;
    std::size_t size = 0;
    std::memcpy(&size, fatbin + sizeof size, sizeof size);
    Registry& all = runtime();
    all.modules.push_back(cuload::Module::load(cuload::Image::from_bytes({fatbin, header_size + size})));
    return reinterpret_cast<void**>(&all.units.emplace_back(Unit{all.modules.back().native()}));
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}

void __cudaRegisterFunction(void** unit, const char* host, char*, const char* symbol, int, void*, void*, void*, void*,
                            int*) {
    CUfunction function = nullptr;
    driver().module_get_function(&function, unit_of(unit).module, symbol);
    runtime().kernels[host] = runtime().kernels[function] = function;
}
void __cudaRegisterVar(void** unit, char* host, char*, const char* symbol, int, size_t, int, int) {
    runtime().variables[host] = address_in(unit_of(unit), symbol);
}
void __cudaRegisterManagedVar(void** unit, void** host, char*, const char* symbol, int, size_t, int, int) {
    unit_of(unit).managed.emplace_back(host, symbol);
}
char __cudaInitModule(void** unit) {
    for (const auto& [host, symbol] : unit_of(unit).managed)
        *host = reinterpret_cast<void*>(address_in(unit_of(unit), symbol.c_str()));
    return 1;
}

cudaError_t __cudaGetKernel(CUkern_st** handle, const void* host) {
    *handle = reinterpret_cast<CUkern_st*>(runtime().kernels.at(host));
    return cudaSuccess;
}
cudaError_t cudaGetFuncBySymbol(CUfunction* function, const void* host) {
    return *function = runtime().kernels.at(host), cudaSuccess;
}
cudaError_t cudaGetSymbolAddress(void** address, const void* host) { return *address = storage_of(host), cudaSuccess; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    pushed = {grid, block, shared, stream, nullptr, 0};
    return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
    std::tie(*grid, *block, *shared, *stream) =
        std::tie(pushed.gridDim, pushed.blockDim, pushed.dynamicSmemBytes, pushed.stream);
    return cudaSuccess;
}
cudaError_t __cudaLaunchKernel(CUkern_st* kernel, dim3 grid, dim3 block, void**, size_t shared, cudaStream_t stream) {
    return launch(kernel, grid, block, shared, stream);
}
cudaError_t __cudaLaunchKernel_ptsz(CUkern_st* kernel, dim3 grid, dim3 block, void**, size_t shared,
                                    cudaStream_t stream) {
    return launch(kernel, grid, block, shared, per_thread(stream));
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void**, size_t shared, cudaStream_t stream) {
    return launch(kernel, grid, block, shared, stream);
}
cudaError_t cudaLaunchKernel_ptsz(const void* kernel, dim3 grid, dim3 block, void**, size_t shared,
                                  cudaStream_t stream) {
    return launch(kernel, grid, block, shared, per_thread(stream));
}
cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void**, size_t shared,
                                        cudaStream_t stream) {
    return launch(kernel, grid, block, shared, stream, true);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void**) {
    return launch(kernel, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute which, int value) {
    return noted(
        driver().func_set_attribute(runtime().kernels.at(kernel), static_cast<CUfunction_attribute>(which), value));
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* all, const void* kernel) {
    *all = {};
    CUfunction function = runtime().kernels.at(kernel);
    driver().func_get_attribute(&all->ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
    driver().func_get_attribute(&all->maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    return cudaSuccess;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int, size_t, unsigned) {
    return *blocks = 1, cudaSuccess;
}

cudaError_t cudaMalloc(void** address, size_t bytes) { return *address = std::calloc(bytes, 1), cudaSuccess; }
cudaError_t cudaMemset(void* target, int value, size_t bytes) { return std::memset(target, value, bytes), cudaSuccess; }
cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind) {
    return std::memcpy(target, source, bytes), cudaSuccess;
}
cudaError_t cudaMemcpyFromSymbol(void* target, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return cudaMemcpy(target, storage_of(symbol) + offset, bytes, kind);
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t) {
    return cudaMemcpy(storage_of(symbol) + offset, source, bytes, kind);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return *stream = reinterpret_cast<cudaStream_t>(7), cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return set_capturing(true); }
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t*) { return set_capturing(false); }
cudaError_t cudaGraphCreate(cudaGraph_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, size_t,
                                   const cudaKernelNodeParams*) {
    return cudaSuccess;
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t*, cudaGraph_t, unsigned long long) { return cudaSuccess; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }

cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) {
    if (count == nullptr) return noted(CUDA_ERROR_INVALID_VALUE);
    return *count = 1, cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
    return noted(driver().device_get_attribute(value, static_cast<CUdevice_attribute>(which), device));
}
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t) { return "an error"; }
const char* cudaGetErrorString(cudaError_t) { return "an error"; }
}
// NOLINTEND(readability-*, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
