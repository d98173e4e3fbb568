#include "gpu/gpu.hpp"

#include <malloc.h>

#include "cuda/context.hpp"
#include "cuda/shared_library.hpp"
#include "support/files.hpp"

namespace harness {

bool skip_gpu_tests() noexcept {
    return detail::environment("CULOAD_REQUIRE_GPU") != "1" && detail::try_driver() == nullptr;
}

bool is_sm_90() { return detail::default_device().arch.sm() == 90; }

bool skip_sm_90_tests() noexcept try {
    // This runs before main, and a child's test may need to be the one that starts the driver.
    if (!detail::environment("CULOAD_TEST_CHILD").empty()) return true;
    return skip_gpu_tests() || !is_sm_90();
} catch (...) {
    return false;  // the test then fails, and says why
}

void ok(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorName(status)};
}

void TestStream::stall() const {
    static const auto spin = Module::load(built("launches.fatbin")).kernel<void(long long)>("spin");
    spin({.stream = stream_}, 100'000'000);
}

Graph::Graph(cudaStream_t stream, const std::function<void()>& job) : stream_{stream} {
    cudaGraph_t graph = nullptr;
    ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    job();
    ok(cudaStreamEndCapture(stream, &graph));
    ok(cudaGraphInstantiate(&graph_, graph, 0));
    ok(cudaGraphDestroy(graph));
}

void Graph::replay() const {
    ok(cudaGraphLaunch(graph_, stream_));
    ok(cudaStreamSynchronize(stream_));
}

UserContext::UserContext() {
    const detail::Driver& cuda = detail::driver();
    CUresult (*create)(CUcontext*, unsigned, CUdevice) = nullptr;
    detail::SharedLibrary{"libcuda.so.1"}.bind(create, "cuCtxCreate_v2");
    detail::expect_success(create(&context_, 0, 0), "create a context");
    cuda.ctx_pop(&context_);
}

UserContext::~UserContext() {
    CUresult (*destroy)(CUcontext) = nullptr;
    detail::SharedLibrary{"libcuda.so.1"}.bind(destroy, "cuCtxDestroy_v2");
    destroy(context_);
}

CUctx_st* current_context() {
    CUcontext context = nullptr;
    detail::driver().ctx_get_current(&context);
    return context;
}

float run_once(const Scope& code, float input) {
    const Buffer<float> value{1, {.context = code.context()}};
    value.write({input});
    code.kernel<void(float*)>("run")({}, value);
    return value.read()[0];
}

MemoryUse MemoryUse::now() {
    std::size_t free = 0;
    std::size_t total = 0;
    ok(cudaDeviceSynchronize());
    collect();
    ok(cudaMemGetInfo(&free, &total));
    const struct mallinfo2 heap = ::mallinfo2();
    return {static_cast<long long>(heap.uordblks + heap.hblkhd), static_cast<long long>(total - free)};
}

void MemoryUse::expect_flat() const {
    const MemoryUse later = now();
    MESSAGE("growth in bytes: host ", later.host - host, ", device ", later.device - device);
    CHECK(later.device - device <= 0);
    // compute-sanitizer keeps its own records on the heap.
    if (detail::environment("NV_SANITIZER_INJECTION_TRANSPORT_TYPE").empty()) CHECK(later.host - host < 256 << 10);
}

}  // namespace harness
