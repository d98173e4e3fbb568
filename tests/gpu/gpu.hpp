#pragma once

#include <cuda_runtime_api.h>

#include "harness/harness.hpp"

namespace harness {

/// With CULOAD_REQUIRE_GPU=1 a missing GPU fails every test instead.
bool skip_gpu_tests() noexcept;

/// The tests' own cubins are for sm_90.
bool is_sm_90();
/// On another GPU they are skipped even with CULOAD_REQUIRE_GPU=1.
bool skip_sm_90_tests() noexcept;

void ok(cudaError_t status);

/// A non-blocking stream.
class TestStream {
public:
    TestStream() { ok(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }
    TestStream(const TestStream&) = delete;
    TestStream& operator=(const TestStream&) = delete;
    ~TestStream() { cudaStreamDestroy(stream_); }

    operator cudaStream_t() const { return stream_; }
    void wait() const { ok(cudaStreamSynchronize(stream_)); }
    /// Keeps the stream busy for about 50 ms.
    void stall() const;

private:
    cudaStream_t stream_ = nullptr;
};

/// What `job` queues on the stream, captured in global mode.
class Graph {
public:
    Graph(cudaStream_t stream, const std::function<void()>& job);
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph() { cudaGraphExecDestroy(graph_); }

    void replay() const;

private:
    cudaStream_t stream_;
    cudaGraphExec_t graph_ = nullptr;
};

/// A context that is not the primary one, and is not left current.
class UserContext {
public:
    UserContext();
    UserContext(const UserContext&) = delete;
    UserContext& operator=(const UserContext&) = delete;
    ~UserContext();

    operator CUctx_st*() const { return context_; }

private:
    CUctx_st* context_ = nullptr;
};

CUctx_st* current_context();

/// Runs the kernel `run` on one float, and returns what it leaves there.
float run_once(const Scope& code, float input = 0);

struct MemoryUse {
    long long host;
    long long device;

    static MemoryUse now();
    /// Checks that neither has grown since this was taken, but for the allocators' own slack.
    void expect_flat() const;
};

}  // namespace harness

#define GPU_TEST(name) TEST_CASE((name) * doctest::skip(harness::skip_gpu_tests()))
#define SM_90_TEST(name) TEST_CASE((name) * doctest::skip(harness::skip_sm_90_tests()))
