#include "fake/driver.hpp"

#include <cstring>
#include <map>
#include <mutex>

#include "cuda/driver.hpp"
#include "image/formats/elf.hpp"
#include "image/image_data.hpp"
#include "support/text.hpp"

extern "C" void* (*fake_entry_point)(const char* name, int version);

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): the driver's own names and conventions
struct CUctx_st {};

struct CUfunc_st {
    CUmod_st* module = nullptr;
    std::string symbol{};
    std::vector<cuload::Parameter> parameters{};
    std::map<int, int> attributes{{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 48 << 10}};
};

struct CUmod_st {
    std::string digest;
    std::map<std::string, std::vector<std::byte>> variables;
    std::map<std::string, CUfunc_st> functions;
};

struct CUlib_st {
    CUmod_st module;
};

namespace fake {
namespace {

using namespace cuload;

// Never destroyed, since the destructors of statics use the driver.
std::recursive_mutex& mutex = *new std::recursive_mutex;
State shared;
std::array<CUctx_st, 4> primaries;

std::vector<int> gpus() {
    const std::string listed = detail::environment("FAKE_GPUS");
    std::vector<int> all;
    for (const std::string_view sm : detail::split(listed, ',')) all.push_back(detail::whole_number<int>(sm).value());
    return all.empty() ? std::vector{90} : all;
}

/// Stands for all the streams that cuload makes. It is in a capture only once it has waited for an event there.
struct {
    bool has_joined = false;
} side_stream;
bool is_side(CUstream stream) { return stream == reinterpret_cast<CUstream>(&side_stream); }

std::vector<std::pair<CUhostFn, void*>> graph_holdings;
/// The stack of current contexts. It has no destructor, so it still works while statics are destroyed.
thread_local struct {
    std::array<CUcontext, 16> stack;
    std::size_t depth;

    bool empty() const { return depth == 0; }
    CUcontext back() const { return stack.at(depth - 1); }
    void push_back(CUcontext context) { stack.at(depth++) = context; }
    void pop_back() { --depth; }
} contexts;

CUdevice current_device() { return contexts.empty() ? 0 : static_cast<int>(contexts.back() - primaries.data()); }

CUmod_st instantiate(const void* image) {
    std::string_view bytes = static_cast<const char*>(image);
    if (bytes.starts_with(detail::elf_magic)) {
        const auto* const header = static_cast<const Elf64_Ehdr*>(image);
        bytes = {static_cast<const char*>(image), std::max(header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr),
                                                           header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr))};
    }
    const Image parsed = Image::from_bytes(detail::to_bytes(bytes), "test");
    CUmod_st module;
    module.digest = parsed.data().digest().hex();
    for (const Variable& variable : detail::mangled_symbols(parsed.data()).variables)
        module.variables[variable.symbol] = variable.initial_value();
    for (const KernelInfo& kernel : parsed.kernels()) {
        std::map<int, int>& attributes =
            (module.functions[kernel.symbol] = {.symbol = kernel.symbol, .parameters = kernel.params}).attributes;
        attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = static_cast<int>(kernel.max_block.value_or(1024).x);
        attributes[CU_FUNC_ATTRIBUTE_PTX_VERSION] = parsed.data().written_for;
    }
    return module;
}

void* host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

void copy(void* target, const void* source, std::size_t bytes) {
    std::memmove(target, source, bytes);
    ++shared.copies;
}

std::vector<std::tuple<void*, const void*, std::size_t>> late_copies;

void finish_late_copies() {
    for (const auto& [target, source, bytes] : std::exchange(late_copies, {})) copy(target, source, bytes);
}

Launched launched(const CUlaunchConfig& config, const CUfunc_st& function, void** arguments) {
    Launched launch{function.symbol, function.module->digest, function.attributes, config, {}, current_device()};
    for (std::size_t i = 0; arguments != nullptr && i < function.parameters.size(); ++i) {
        const auto* const start = static_cast<const std::byte*>(arguments[i]);
        launch.arguments.emplace_back(start, start + function.parameters[i].size);
    }
    return launch;
}

enum class Fails { never, on_request };

/// Turns a lambda into an entry point that is counted, serialised, and needs a context where the real one does.
template <Fails When, class Lambda, class Result, class... Args>
void* entry_point(Result (Lambda::* /*call*/)(Args...) const) {
    CUresult (*const function)(Args...) = [](Args... args) {
        const std::lock_guard lock{mutex};
        ++shared.calls;
        if (When == Fails::on_request && contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
        if (When == Fails::on_request && shared.failing_call != 0 && shared.calls >= shared.failing_call) {
            shared.failing_call = 0;
            return shared.failure;
        }
        if constexpr (std::is_void_v<Result>) {
            Lambda{}(args...);
            return CUDA_SUCCESS;
        } else {
            return Lambda{}(args...);
        }
    };
    return reinterpret_cast<void*>(function);
}

template <class Lambda>
void* sure(Lambda /*lambda*/) {
    return entry_point<Fails::never>(&Lambda::operator());
}

template <class Lambda>
void* fallible(Lambda /*lambda*/) {
    return entry_point<Fails::on_request>(&Lambda::operator());
}

using EntryPoints = std::map<std::string_view, void*>;

EntryPoints context_calls() {
    return {
        {"cuCtxGetCurrent", sure([](CUcontext* context) { *context = current_context(); })},
        {"cuCtxGetDevice", sure([](CUdevice* device) { *device = current_device(); })},
        {"cuCtxGetId", sure([](CUcontext context, unsigned long long* id) {
             *id = shared.context_id * primaries.size() + static_cast<std::size_t>(context - primaries.data());
         })},
        {"cuCtxPushCurrent", sure([](CUcontext context) { contexts.push_back(context); })},
        {"cuCtxPopCurrent", sure([](CUcontext*) { contexts.pop_back(); })},
        {"cuCtxSynchronize",
         fallible([] { return shared.capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS; })},
        {"cuDeviceGetCount", sure([](int* count) { *count = static_cast<int>(gpus().size()); })},
        {"cuDeviceGetName", sure([](char* name, int, CUdevice) { std::memcpy(name, "Fake", 5); })},
        {"cuDeviceGetAttribute", sure([](int* value, CUdevice_attribute which, CUdevice device) {
             const int sm = gpus().at(static_cast<std::size_t>(device));
             *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? sm / 10 : 1 << 17;
             if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) *value = sm % 10;
         })},
        {"cuDevicePrimaryCtxGetState",
         sure([](CUdevice, unsigned*, int* active) { *active = shared.primary_is_off ? 0 : 1; })},
        {"cuDevicePrimaryCtxRetain", sure([](CUcontext* context, CUdevice device) {
             *context = &primaries.at(static_cast<std::size_t>(device));
             ++shared.retains;
             shared.primary_is_off = false;
         })},
        {"cuDevicePrimaryCtxRelease", sure([](CUdevice) { --shared.retains; })},
    };
}

EntryPoints stream_calls() {
    return {
        {"cuThreadExchangeStreamCaptureMode", sure([](CUstreamCaptureMode*) {})},
        {"cuStreamSynchronize", fallible([](CUstream) { ++shared.stream_waits; })},
        {"cuStreamGetCtx", sure([](CUstream, CUcontext* context) { *context = primaries.data(); })},
        {"cuStreamGetId",
         sure([](CUstream stream, unsigned long long* id) { *id = reinterpret_cast<std::uintptr_t>(stream); })},
        {"cuStreamCreate",
         fallible([](CUstream* stream, unsigned) { *stream = reinterpret_cast<CUstream>(&side_stream); })},
        {"cuStreamGetGreenCtx", sure([](CUstream, void** green) { *green = nullptr; })},
        {"cuStreamDestroy", sure([](CUstream) {})},
        {"cuStreamWaitEvent", fallible([](CUstream stream, CUevent, unsigned) {
             ++shared.event_waits;
             if (is_side(stream)) side_stream.has_joined = shared.capturing;
         })},
        {"cuEventCreate", fallible([](CUevent* event, unsigned) {
             *event = reinterpret_cast<CUevent>(&shared);
             ++shared.allocations;
         })},
        {"cuEventDestroy", sure([](CUevent) { --shared.allocations; })},
        {"cuEventRecord", fallible([](CUevent, CUstream) {})},
        {"cuEventQuery", sure([](CUevent) { return shared.stalled ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; })},
        {"cuStreamIsCapturing", sure([](CUstream stream, CUstreamCaptureStatus* status) {
             const bool is_legacy = stream == nullptr || stream == CU_STREAM_LEGACY;
             side_stream.has_joined &= shared.capturing;
             const bool is_in_it = is_side(stream) ? side_stream.has_joined : shared.capturing && !is_legacy;
             *status = is_in_it ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
             return shared.capturing && is_legacy && !shared.non_blocking ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
                                                                          : CUDA_SUCCESS;
         })},
        {"cuStreamGetCaptureInfo", fallible([](CUstream, CUstreamCaptureStatus* status, cuuint64_t*, CUgraph* graph,
                                               const CUgraphNode** nodes, std::size_t* count) {
             *status = shared.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
             if (graph != nullptr) *graph = reinterpret_cast<CUgraph>(&graph_holdings);
             if (nodes != nullptr) *nodes = &shared.last_node;
             if (count != nullptr) *count = 1;
         })},
        {"cuUserObjectCreate", fallible([](CUuserObject*, void* data, CUhostFn destroy, unsigned, unsigned) {
             graph_holdings.emplace_back(destroy, data);
         })},
        {"cuGraphExecKernelNodeSetParams", fallible([](CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS*) {})},
        {"cuGraphRetainUserObject", sure([](CUgraph, CUuserObject, unsigned, unsigned) {})},
    };
}

EntryPoints code_calls() {
    return {
        {"cuModuleLoadDataEx", fallible([](CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
             *module = new CUmod_st{instantiate(image)};
             ++shared.modules;
         })},
        {"cuModuleGetLoadingMode", sure([](CUmoduleLoadingMode* mode) { *mode = CU_MODULE_LAZY_LOADING; })},
        {"cuModuleUnload", sure([](CUmodule module) {
             delete module;
             --shared.modules;
         })},
        {"cuLibraryLoadData", fallible([](CUlibrary* library, const void* image, CUjit_option*, void**, unsigned,
                                          CUlibraryOption*, void**, unsigned) {
             *library = new CUlib_st{instantiate(image)};
             ++shared.libraries;
             ++shared.compiles;
         })},
        {"cuLibraryGetModule", fallible([](CUmodule* module, CUlibrary library) { *module = &library->module; })},
        {"cuLibraryUnload", sure([](CUlibrary library) {
             delete library;
             --shared.libraries;
         })},
        {"cuModuleGetGlobal", fallible([](CUdeviceptr* address, std::size_t* bytes, CUmodule module, const char* name) {
             const auto found = module->variables.find(name);
             if (found == module->variables.end()) return CUDA_ERROR_NOT_FOUND;
             if (address != nullptr) *address = reinterpret_cast<CUdeviceptr>(found->second.data());
             if (bytes != nullptr) *bytes = found->second.size();
             return CUDA_SUCCESS;
         })},
        {"cuFuncGetParamInfo",
         sure([](CUfunction, std::size_t, std::size_t*, std::size_t*) { return CUDA_ERROR_NOT_SUPPORTED; })},
        {"cuFuncGetModule", fallible([](CUmodule* module, CUfunction function) { *module = function->module; })},
        {"cuModuleGetFunction", fallible([](CUfunction* function, CUmodule module, const char* name) {
             if (!module->functions.contains(name)) return CUDA_ERROR_NOT_FOUND;
             *function = &module->functions.at(name);
             (*function)->module = module;
             return CUDA_SUCCESS;
         })},
        {"cuFuncGetAttribute", fallible([](int* value, CUfunction_attribute which, CUfunction function) {
             *value = function->attributes[which];
         })},
        {"cuFuncSetAttribute", fallible([](CUfunction function, CUfunction_attribute which, int value) {
             function->attributes[which] = value;
         })},
        {"cuOccupancyMaxActiveBlocksPerMultiprocessor",
         sure([](int* blocks, CUfunction, int, std::size_t) { *blocks = 1; })},
        {"cuLaunchKernelEx", fallible([](const CUlaunchConfig* config, CUfunction function, void** arguments, void**) {
             if (shared.on_launch != nullptr) shared.on_launch(launched(*config, *function, arguments));
             for (auto& [name, value] : function->module->variables) {
                 if (name == "launches") ++*reinterpret_cast<int*>(value.data());
                 if (name.starts_with("cuload$pointers")) ++**reinterpret_cast<int**>(value.data());
                 if (name == "input") shared.input_seen = *reinterpret_cast<int*>(value.data());
             }
         })},
    };
}

EntryPoints memory_calls() {
    return {
        {"cuMemAlloc", fallible([](CUdeviceptr* address, std::size_t bytes) {
             *address = reinterpret_cast<CUdeviceptr>(new std::byte[bytes]);
             ++shared.allocations;
         })},
        {"cuMemFree", sure([](CUdeviceptr address) {
             delete[] static_cast<std::byte*>(host(address));
             --shared.allocations;
         })},
        {"cuMemcpyHtoDAsync",
         fallible([](CUdeviceptr to, const void* from, std::size_t bytes, CUstream) { copy(host(to), from, bytes); })},
        {"cuMemcpyBatchAsync", fallible([](CUdeviceptr* to, CUdeviceptr* from, std::size_t* bytes, std::size_t count,
                                           detail::CopyAttributes*, std::size_t*, std::size_t, CUstream) {
             for (std::size_t i = 0; i < count; ++i) late_copies.emplace_back(host(to[i]), host(from[i]), bytes[i]);
             ++shared.batches;
             if (!shared.stalled) finish_late_copies();
         })},
        {"cuMemcpyDtoHAsync",
         fallible([](void* to, CUdeviceptr from, std::size_t bytes, CUstream) { copy(to, host(from), bytes); })},
        {"cuPointerGetAttributes", sure([](unsigned, CUpointer_attribute* which, void** values, CUdeviceptr at) {
             if (*which == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
                 *static_cast<unsigned*>(values[0]) = at != 0 && host(at) == shared.pinned ? CU_MEMORYTYPE_HOST : 0;
             if (*which == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
                 *static_cast<CUdeviceptr*>(values[0]) = shared.peer_access ? at : 0;
         })},
        {"cuMemcpy",
         fallible([](CUdeviceptr to, CUdeviceptr from, std::size_t bytes) { copy(host(to), host(from), bytes); })},
        {"cuMemcpyDtoH", fallible([](void* to, CUdeviceptr from, std::size_t bytes) { copy(to, host(from), bytes); })},
        {"cuMemcpyDtoDAsync", fallible([](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream) {
             copy(host(to), host(from), bytes);
         })},
        {"cuMemsetD8Async", fallible([](CUdeviceptr to, unsigned char value, std::size_t count, CUstream) {
             std::memset(host(to), value, count);
         })},
        {"cuMemsetD32Async", fallible([](CUdeviceptr to, unsigned value, std::size_t count, CUstream) {
             std::fill_n(static_cast<unsigned*>(host(to)), count, value);
         })},

    };
}

void* find_entry_point(const char* name, int version) {
    const std::map<std::string_view, int> since{
        {"cuFuncGetParamInfo", 12040}, {"cuStreamGetGreenCtx", 12040}, {"cuMemcpyBatchAsync", 12080}};
    if (since.contains(name) && version < since.at(name)) return nullptr;
    // CUDA 12's takes another parameter before the stream, and cuload never asks for it.
    if (name == std::string_view{"cuMemcpyBatchAsync"} && version < 13000)
        return sure([] { return CUDA_ERROR_INVALID_HANDLE; });
    for (const EntryPoints& calls : {context_calls(), stream_calls(), code_calls(), memory_calls()}) {
        if (const auto found = calls.find(name); found != calls.end()) return found->second;
    }
    return sure([] { return CUDA_ERROR_NOT_SUPPORTED; });
}

[[maybe_unused]] const bool installed = (fake_entry_point = find_entry_point) != nullptr;

}  // namespace
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)

State state() {
    const std::lock_guard lock{mutex};
    return shared;
}

void change(const std::function<void(State&)>& edit) {
    const std::lock_guard lock{mutex};
    edit(shared);
    if (!shared.stalled) finish_late_copies();
}

void fail_call(long n, CUresult failure) {
    change([&](State& state) {
        state.failing_call = state.calls + n;
        state.failure = failure;
    });
}

void destroy_graphs() {
    const long calls = state().calls;
    for (const auto& [destroy, data] : std::exchange(graph_holdings, {})) destroy(data);
    if (state().calls != calls) throw std::logic_error{"the driver forbids calls from a user object's destructor"};
}

CUcontext current_context() { return contexts.empty() ? nullptr : contexts.back(); }

}  // namespace fake
