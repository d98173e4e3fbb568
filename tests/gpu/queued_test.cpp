// Every queued operation the hard way: behind a stalled stream, with its source overwritten and freed at once.
#include <algorithm>
#include <atomic>
#include <thread>

#include "gpu/gpu.hpp"

namespace {

using Array = Global<int[]>;
using Operation = std::function<void(const Array& target, std::span<int> source, Stream stream)>;

Module arrays() {
    return Module::load(
        compile("__constant__ int constant[16000]; __device__ int global[600000]; __managed__ int managed[600000];",
                "arrays.cu"));
}

/// Three rounds wait behind one stall, and a copy between each two records what the device held just then.
void expect_each_round_arrives(const Array& target, bool pinned, const Operation& operation) {
    const TestStream stream;
    const std::size_t count = target.size();
    const Buffer<int> seen{3 * count};
    int* pinned_source = nullptr;
    ok(cudaMallocHost(reinterpret_cast<void**>(&pinned_source), count * sizeof(int)));
    stream.stall();
    for (std::size_t round = 0; round < 3; ++round) {
        std::vector<int> pageable(count);
        const std::span source{pinned ? pinned_source : pageable.data(), count};
        std::ranges::fill(source, static_cast<int>(round) + 1);
        operation(target, source, stream);
        std::ranges::fill(source, -1);
        target.copy_to_async(seen.slice(round * count, count), stream);
    }
    for (std::size_t round = 0; round < 3; ++round)
        CHECK(std::ranges::count(seen.slice(round * count, count).read(stream), round + 1) == count);
    ok(cudaFreeHost(pinned_source));
}

void expect_in_every_space(const Operation& operation) {
    const Module module = arrays();
    for (const char* const space : {"constant", "global", "managed"}) {
        const Array whole = module.global<int[]>(space);
        for (const std::size_t count : {std::size_t{6}, std::size_t{3000}, whole.size()}) {
            INFO(std::string{space}, ", ", count, " elements");
            for (const bool pinned : {false, true}) expect_each_round_arrives(whole.slice(0, count), pinned, operation);
        }
    }
}

}  // namespace

GPU_TEST("a queued write delivers the values that it was given") {
    expect_in_every_space(
        [](const Array& target, std::span<int> source, Stream stream) { target.write_async(source, stream); });
}

GPU_TEST("a queued fill delivers the value that it was given") {
    expect_in_every_space(
        [](const Array& target, std::span<int> source, Stream stream) { target.fill_async(source[0], stream); });
}

GPU_TEST("each submit of a batch delivers its own values, whether the batch is reused or destroyed") {
    Batch reused;
    bool reuse = false;
    const std::array<Buffer<int>, 3> others{Buffer<int>{1}, Buffer<int>{1}, Buffer<int>{1}};
    expect_in_every_space([&](const Array& target, std::span<int> source, Stream stream) {
        Batch fresh;
        Batch& batch = (reuse = !reuse) ? reused : fresh;
        for (const Buffer<int>& other : others) batch.set(other, {0});
        batch.set(target, source).submit(stream);
    });
}

GPU_TEST("a queued copy reads its source in the stream's order") {
    const Buffer<int> middle{600'000};
    expect_in_every_space([&](const Array& target, std::span<int> source, Stream stream) {
        middle.slice(0, target.size()).fill_async(source[0], stream);
        target.copy_from_async(middle.slice(0, target.size()), stream);
    });
}

GPU_TEST("a graph keeps a buffer that its launch was given") {
    const auto bounded = Module::load(built("launches.fatbin")).kernel<void(int*)>("bounded");
    const TestStream stream;
    std::optional<Buffer<int>> out{std::in_place, 8 << 20};
    const int* const address = out->data();
    const Graph graph{stream, [&] { bounded({.stream = stream}, *out); }};
    out.reset();
    collect();
    cudaPointerAttributes attributes{};
    ok(cudaPointerGetAttributes(&attributes, address));
    REQUIRE(attributes.type == cudaMemoryTypeDevice);
    graph.replay();
}

GPU_TEST("writes that race with swaps are not lost, and a host callback hangs neither") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", ptx_module(".global .align 4 .b8 cells[12];")), {.watch = false}};
    const Array cells = plugin.global<int[]>("cells");
    std::atomic<int> lost = 0;
    std::atomic<int> written = 0;
    const cudaHostFn_t ask = [](void* array) { static_cast<const Array*>(array)->address(); };
    {
        std::vector<std::jthread> threads(3);
        for (std::size_t i = 0; i < threads.size(); ++i) {
            threads[i] = std::jthread{[&, i](const std::stop_token& stop) {
                const TestStream stream;
                Array cell = cells.slice(i, 1);
                for (int n = 0; !stop.stop_requested(); ++n, ++written) {
                    if (i == 0) cell.write({n}, stream);
                    if (i == 1) cell.write_async({n}, stream);
                    if (i == 2) Batch{}.set(cell, {n}).submit(stream);
                    ok(cudaLaunchHostFunc(stream, ask, &cell));
                    lost += cell.read(stream)[0] != n ? 1 : 0;
                }
            }};
        }
        for (int swap = 0; swap < 200; ++swap) REQUIRE(plugin.reload().ok());
    }
    CHECK(written > 200);
    CHECK(lost == 0);
}
