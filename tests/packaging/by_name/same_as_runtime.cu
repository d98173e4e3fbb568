// Makes each call by name and by symbol, and compares the results, the last errors and the bytes.
#include <cuload/by_name.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace cfg {
__constant__ char named[16];
}
__constant__ char plain[16];
__managed__ int managed = 5;

// From C++20 on the standard library has this name too, so the file builds only as the older C++ that it is.
__device__ float lerp(float from, float to, float t) { return from + t * (to - from); }
__global__ void mix(float* x) { *x = lerp(*x, 1.0F, 0.5F); }

static int failures = 0;
#define EXPECT(...) ((__VA_ARGS__) ? 0 : (++failures, std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__)))

static int outcome(cudaError_t result) { return result * 1000 + cudaGetLastError(); }

static void compare(char* memory, size_t count, size_t offset, cudaMemcpyKind kind) {
    const int before = failures;
    const int to = outcome(cudaMemcpyToSymbol(plain, memory, count, offset, kind));
    EXPECT(outcome(cuload_memcpy_to_symbol("cfg::named", memory, count, offset, kind)) == to);
    EXPECT((*cuload_last_message() == '\0') == (to == 0));
    const int from = outcome(cudaMemcpyFromSymbol(memory + 64, plain, count, offset, kind));
    EXPECT(outcome(cuload_memcpy_from_symbol(memory + 32, "named", count, offset, kind)) == from);
    // The runtime's own queued calls do not check the range, and would copy past the variable's end.
    const bool fits = offset <= sizeof plain && count <= sizeof plain - offset;
    EXPECT(outcome(cuload_memcpy_to_symbol_async("named", memory + 1, count, offset, kind)) ==
           (fits ? outcome(cudaMemcpyToSymbolAsync(plain, memory + 1, count, offset, kind)) : to));
    EXPECT(outcome(cuload_memcpy_from_symbol_async(memory + 32, "named", count, offset, kind)) ==
           (fits ? outcome(cudaMemcpyFromSymbolAsync(memory + 64, plain, count, offset, kind)) : from));
    char ours[16], theirs[16];
    cudaMemcpyFromSymbol(ours, cfg::named, sizeof ours);
    cudaMemcpyFromSymbol(theirs, plain, sizeof theirs);
    EXPECT(std::memcmp(ours, theirs, sizeof ours) == 0 && std::memcmp(memory + 32, memory + 64, 16) == 0);
    if (failures != before) std::printf("  with count %zu, offset %zu and kind %d\n", count, offset, kind);
}

static void change_later(void* value) {
    usleep(50000);
    *static_cast<char*>(value) = 77;
}

int main() {
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    char* pinned = nullptr;
    const cudaError_t start = cudaMallocHost(&pinned, 96);
    if (start != cudaSuccess) {
        EXPECT(cuload_memcpy_to_symbol("named", &start, 1) == start);
        std::printf("no GPU: %s\n", cuload_last_message());
        return failures;
    }
    std::memset(pinned, 0, 96);
    for (const cudaMemcpyKind kind : {cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost,
                                      cudaMemcpyDeviceToDevice, cudaMemcpyDefault}) {
        for (const size_t count : {0, 1, 16, 17}) {
            for (const size_t offset : {size_t{0}, size_t{15}, size_t{16}, size_t{17}, ~size_t{0}}) {
                for (int i = 0; i < 16; ++i) pinned[i] += static_cast<char>(i + 1);
                compare(pinned, count, offset, kind);
            }
        }
    }

    // The null stream here is the one that the file's own calls mean, and a pinned source is read in its order.
    cudaLaunchHostFunc(nullptr, change_later, pinned);
    char seen = 0;
    EXPECT(cuload_memcpy_to_symbol_async("named", pinned, 1) == cudaSuccess);
    EXPECT(cuload_memcpy_from_symbol(&seen, "named", 1) == cudaSuccess && seen == 77);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    cudaGraph_t graph = nullptr;
    size_t nodes = 0;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    EXPECT(cuload_memcpy_to_symbol_async("named", pinned, 1) == cudaSuccess);
    EXPECT(cudaStreamEndCapture(cudaStreamPerThread, &graph) == cudaSuccess);
    EXPECT(cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess && nodes == 1);
#endif

    void *ours = nullptr, *theirs = nullptr;
    size_t size = 0;
    cudaGetSymbolAddress(&theirs, cfg::named);
    EXPECT(cuload_get_symbol_address(&ours, "named") == cudaSuccess && ours == theirs);
    EXPECT(cuload_get_symbol_size(&size, "named") == cudaSuccess && size == 16);
    const int next = 9;
    EXPECT(cuload_memcpy_to_symbol("managed", &next, sizeof next) == cudaSuccess);
    EXPECT(cudaDeviceSynchronize() == cudaSuccess && managed == 9);
    EXPECT(outcome(cuload_memcpy_to_symbol("nmaed", pinned, 1)) == outcome(cudaMemcpyToSymbol(next, pinned, 1)));
    EXPECT(std::strstr(cuload_last_message(), "did you mean 'cfg::named'") != nullptr);
    std::puts(failures == 0 ? "the same" : "different");
    return failures != 0;
}
