#include <atomic>
#include <thread>

#include "gpu/gpu.hpp"

GPU_TEST("kernels of an owner and its importers lose no update while both sides reload") {
    const Folder folder;
    const std::string kernel = "__global__ void run() { atomicAdd(&hits, 1); }";
    Plugin owner{folder.write("owner.cu", "__device__ unsigned hits;" + kernel), {.watch = false}};
    const std::string file = folder.write("effect.cu", "extern __device__ unsigned hits;" + kernel);
    const LoadOptions options{.imports = {{"hits", owner.global<unsigned>("hits")}}};
    LoadOptions lazily = options;
    lazily.on_demand = true;
    Plugin effect{file, {.load = lazily, .watch = false}};
    const Module linked = Module::load(
        {folder.write("main.cu", "__device__ void count(); __global__ void run() { count(); }"),
         folder.write("count.cu", "extern __device__ unsigned hits; __device__ void count() { atomicAdd(&hits, 1); }")},
        options);

    std::atomic<unsigned> launched = 0;
    {
        std::vector<std::jthread> threads;
        for (const Scope* const code : std::initializer_list<const Scope*>{&owner, &effect, &linked}) {
            threads.emplace_back([&, run = code->kernel<void()>("run")](const std::stop_token& stop) {
                const TestStream stream;
                while (!stop.stop_requested()) {
                    for (int i = 0; i < 20; ++i, launched += 64) run({.block = 64, .stream = stream});
                    stream.wait();
                }
            });
        }
        for (int round = 0; round < 20; ++round) {
            CHECK(owner.reload().ok());
            CHECK(effect.reload().ok());
        }
    }
    CHECK(launched > 0);
    CHECK(owner.global<unsigned>("hits").read() == launched);
}

GPU_TEST("a captured importer follows its owner's reload, and a managed variable can be imported") {
    const Folder folder;
    Plugin owner{folder.write("owner.cu", "__managed__ int total = 5;"), {.watch = false}};
    const Module effect =
        Module::load(folder.write("effect.cu", "extern __device__ int total; __global__ void run() { ++total; }"),
                     {.jit = {.debug = true}, .imports = {{"total", owner.global<int>("total")}}});
    const TestStream stream;
    const Graph graph{stream, [&, run = effect.kernel<void()>("run")] { run({.stream = stream}); }};
    graph.replay();
    REQUIRE(owner.reload().ok());
    graph.replay();
    CHECK(*owner.global<int>("total").address() == 7);
}
