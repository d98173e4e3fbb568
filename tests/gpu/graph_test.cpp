#include <thread>

#include "gpu/gpu.hpp"

namespace {

class ExplicitGraph {
public:
    ExplicitGraph() { ok(cudaGraphCreate(&graph, 0)); }
    ExplicitGraph(const ExplicitGraph&) = delete;
    ExplicitGraph& operator=(const ExplicitGraph&) = delete;
    ~ExplicitGraph() {
        cudaGraphExecDestroy(executable);
        cudaGraphDestroy(graph);
    }

    void launch() {
        if (executable == nullptr) ok(cudaGraphInstantiate(&executable, graph, 0));
        ok(cudaGraphLaunch(executable, nullptr));
    }

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
};

}  // namespace

GPU_TEST("a node keeps its code and its buffer, in its order, and an update keeps the new code") {
    const Folder folder;
    const auto save = [&](const std::string& operation) {
        return folder.write("a.cu", "__global__ void apply(float* p, float x) { p[threadIdx.x] " + operation + " x; }");
    };
    ExplicitGraph explicit_graph;
    const Buffer<float> data{2};
    data.fill(1);
    {
        Plugin plugin{save("+="), {.watch = false}};
        const auto apply = plugin.kernel<void(float*, float)>("apply");
        cudaGraphNode_t first = apply.add_node(explicit_graph.graph, {}, {.block = 2}, data, 2.0F);
        cudaGraphNode_t second = apply.add_node(explicit_graph.graph, {first}, {.block = 2}, data, 3.0F);
        apply.add_node(explicit_graph.graph, std::vector{first, second}, {}, Buffer<float>{1}, 0.0F);
        explicit_graph.launch();
        CHECK(data.read() == std::vector{6.0F, 6.0F});

        save("*=");
        REQUIRE(plugin.reload().ok());
        apply.update_node(explicit_graph.executable, second, {}, data, 10.0F);
        CHECK_REFUSED(apply.add_node(explicit_graph.graph, {}, {.block = 2000}, data, 0.0F), invalid_launch, "2000");
        CHECK_REFUSED(apply.update_node(explicit_graph.executable, second, {.cooperative = true}, data, 0.0F),
                      invalid_launch, "cannot change");
    }
    collect();
    explicit_graph.launch();
    CHECK(data.read() == std::vector{80.0F, 8.0F});
}

GPU_TEST("nodes take shared memory, clusters and cooperation as a launch does") {
    const Module module = Module::load(built("launches.fatbin"));
    const Buffer<int> shared{1};
    const Buffer<unsigned> met{2};
    const Buffer<unsigned> blocks{1};
    ExplicitGraph explicit_graph;
    module.kernel<void(int*, int)>("last_shared")
        .add_node(explicit_graph.graph, {}, {.shared_bytes = 60'000}, shared, 15'000);
    module.kernel<void(unsigned*)>("meet").add_node(explicit_graph.graph, {}, {.grid = 2}, met);
    if (is_sm_90())
        module.kernel<void(unsigned*)>("cluster_size")
            .add_node(explicit_graph.graph, {}, {.grid = 4, .cluster = 2}, blocks);
    explicit_graph.launch();
    CHECK(shared.read().front() == 15'000);
    CHECK(met.read() == std::vector{2U, 2U});
    if (is_sm_90()) CHECK(blocks.read().front() == 2);
}

SM_90_TEST("a node of a kernel whose grid counts clusters runs as many blocks as a launch") {
    const Module module = Module::load(image_of(R"(.version 9.0
.target sm_90
.address_size 64
.global .u32 threads;
.visible .entry run() .blocksareclusters .reqntid 32, 1, 1 .reqnctapercluster 2, 1, 1
{
    red.global.add.u32 [threads], 1;
    ret;
}
)"));
    const auto run = module.kernel<void()>("run");
    const auto threads = module.global<unsigned>("threads");
    run({.grid = 3, .block = 32});
    CHECK(threads.read() == 3 * 2 * 32);
    ExplicitGraph explicit_graph;
    run.add_node(explicit_graph.graph, {}, {.grid = 3, .block = 32});
    explicit_graph.launch();
    CHECK(threads.read() == 2 * 3 * 2 * 32);
}

GPU_TEST("a buffer that needs the memory of a destroyed graph waits until the driver has told of its end") {
    const auto run = Module::load(built("basic.cubin")).kernel<void(float*)>("run");
    std::size_t free = 0;
    std::size_t total = 0;
    ok(cudaMemGetInfo(&free, &total));
    const std::size_t over_half = free / sizeof(float) / 20 * 11;

    cudaGraph_t graph = nullptr;
    ok(cudaGraphCreate(&graph, 0));
    run.add_node(graph, {}, {}, Buffer<float>{over_half});
    CHECK_REFUSED(Buffer<float>{over_half}, resource_limit, "out of memory");

    const std::jthread late{[graph] {
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
        cudaGraphDestroy(graph);
    }};
    CHECK(Buffer<float>{over_half}.size() == over_half);
}

GPU_TEST("memory stays flat over a thousand graphs with no call to collect, however their buffers came in") {
    const Module module = Module::load(built("basic.cubin"));
    const auto run = module.kernel<void(float*)>("run");
    const TestStream stream;
    constexpr std::size_t floats = 1 << 20;
    const auto round = [&] {
        ExplicitGraph each;
        cudaGraphDestroy(each.graph);
        ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        run({.stream = stream}, Buffer<float>{floats});
        ok(cudaStreamEndCapture(stream, &each.graph));
        cudaGraphNode_t captured = nullptr;
        std::size_t count = 1;
        ok(cudaGraphGetNodes(each.graph, &captured, &count));
        cudaGraphNode_t added = run.add_node(each.graph, {captured}, {}, Buffer<float>{floats});
        each.launch();
        ok(cudaDeviceSynchronize());
        for (cudaGraphNode_t node : {captured, added})
            run.update_node(each.executable, node, {}, Buffer<float>{floats});
        each.launch();
        ok(cudaDeviceSynchronize());
    };
    const auto free_bytes = [] {
        std::size_t free = 0;
        std::size_t total = 0;
        ok(cudaMemGetInfo(&free, &total));
        return static_cast<long long>(free);
    };
    for (int i = 0; i < 20; ++i) round();
    const MemoryUse before = MemoryUse::now();
    const long long free_before = free_bytes();
    for (int i = 0; i < 1000; ++i) round();
    CHECK(module.global<int>("launches").read() == 4 * 1020);
    // The last few graphs' buffers wait for the next one that is made.
    CHECK(free_before - free_bytes() <= 12 * static_cast<long long>(floats * sizeof(float)));
    before.expect_flat();
}
