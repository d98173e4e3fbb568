#pragma once

#include <cuda.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

// A stand-in for the driver, for leaks, unload order and failure paths. It counts handles, keeps variables in
// host memory, and fails a call on request. It proves nothing about a GPU.
//
// It has one sm_90 GPU, or those that FAKE_GPUS lists. Every kernel does the same: it adds 1 to the module's
// `int launches`, or else to the int that the first of its pointers to shared variables leads to, and notes the value
// of the module's `int input`.

namespace fake {

struct Launched {
    std::string symbol;
    /// A digest of the image that the kernel was loaded from.
    std::string code;
    std::map<int, int> attributes;
    CUlaunchConfig config;
    std::vector<std::vector<std::byte>> arguments;
    CUdevice device;
};

struct State {
    long calls = 0;
    /// The value of `calls` at which a call that could fail does, or 0.
    long failing_call = 0;
    CUresult failure = CUDA_ERROR_UNKNOWN;

    int modules = 0;
    int libraries = 0;
    int allocations = 0;
    /// Of the primary contexts, which the program owns unless they are off.
    int retains = 0;
    bool primary_is_off = false;
    /// Libraries that were ever made.
    long compiles = 0;
    long copies = 0;
    long batches = 0;
    long event_waits = 0;
    long stream_waits = 0;
    int input_seen = 0;
    void (*on_launch)(const Launched& launched) = nullptr;

    unsigned long long context_id = 1;
    /// The next launch or copy on a stream is captured, and the legacy stream says so.
    bool capturing = false;
    /// The captured stream is one that the legacy stream knows nothing of.
    bool non_blocking = false;
    /// What a capture says that it has just added.
    CUgraphNode last_node = nullptr;
    const void* pinned = nullptr;
    /// No event completes, and a batch of copies reads its sources only once this is cleared.
    bool stalled = false;
    /// Whether one GPU can reach the memory of another.
    bool peer_access = false;
};

State state();
void change(const std::function<void(State&)>& edit);

/// Makes the `n`th call from now fail.
void fail_call(long n, CUresult failure = CUDA_ERROR_UNKNOWN);
/// Lets go of all that captures were given, as the destruction of their graphs would.
void destroy_graphs();

CUcontext current_context();
inline CUstream stream() { return CU_STREAM_PER_THREAD; }

}  // namespace fake
