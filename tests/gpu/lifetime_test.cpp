#include <atomic>
#include <thread>

#include "gpu/gpu.hpp"

GPU_TEST("16 threads with no current context share a module and load their own") {
    const Module shared = Module::load(built("basic.ptx"));
    std::atomic<int> right = 0;
    {
        std::vector<std::jthread> threads(16);
        for (std::jthread& thread : threads) {
            thread = std::jthread{[&] {
                for (int i = 0; i < 50; ++i) right += run_once(shared) == 1.75F ? 1 : 0;
                right += run_once(Module::load(built("basic.fatbin"))) == 1.75F ? 1 : 0;
                right += current_context() == nullptr ? 1 : 0;
            }};
        }
    }
    CHECK(right == 16 * 52);
    CHECK(shared.global<int>("launches").read() == 16 * 50);
}

GPU_TEST("two contexts keep one image apart, and the end of one is noticed") {
    const Image image = built_image("basic.ptx");
    const Module first = Module::load(image);
    for (const Backend backend : {Backend::automatic, Backend::driver}) {
        CUctx_st* const before = current_context();
        Global<float> orphan;
        {
            const UserContext context;
            const Module second = Module::load(image, {.context = context, .jit = {.backend = backend}});
            orphan = second.global<float>("bias");
            orphan.write(10);
            CHECK(run_once(second) == 11.5F);
            CHECK(run_once(first) == 1.75F);
            CHECK(current_context() == before);

            Batch batch;
            CHECK_REFUSED(batch.set(orphan, 1.0F).set(first.global<float>("bias"), 1.0F), invalid_argument,
                          "another context");
            const TestStream foreign;
            CHECK_REFUSED(second.kernel<void(float*)>("run")({.stream = foreign}, nullptr), invalid_launch,
                          "another context");
        }
        const UserContext successor;  // perhaps at the same address
        CHECK_REFUSED(orphan.read(), context_lost, "reset or destroyed");
    }
}

GPU_TEST("a handle and a graph each outlive their module") {
    const Buffer<float> out{1};
    const auto run = Module::load(built("basic.ptx")).kernel<void(float*)>("run");
    run({}, out);
    CHECK(out.read()[0] == 1.75F);

    const TestStream stream;
    {
        out.fill(0);
        std::optional<Kernel<void(float*)>> doomed = Module::load(built("basic.fatbin")).kernel<void(float*)>("run");
        const Graph graph{stream, [&] { present(doomed)({.stream = stream}, out); }};
        doomed.reset();
        std::this_thread::sleep_for(std::chrono::milliseconds{100});
        collect();
        graph.replay();
        CHECK(out.read()[0] == 1.75F);
    }
    std::size_t released = 0;
    for (int i = 0; i < 1000 && released == 0; ++i, released = collect())
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
    CHECK(released == 1);
}

GPU_TEST("modules and buffers that die during a capture do not ruin it") {
    const Module module = Module::load(built("basic.ptx"));
    const auto run = module.kernel<void(float*)>("run");
    const Buffer<float> out{1};
    for (const unsigned flags : {unsigned{cudaStreamDefault}, unsigned{cudaStreamNonBlocking}}) {
        cudaStream_t stream = nullptr;
        ok(cudaStreamCreateWithFlags(&stream, flags));
        std::optional<Module> here = Module::load(built("basic.fatbin"));
        std::optional<Module> elsewhere = Module::load(built("basic.ptx"), {.jit = {.backend = Backend::driver}});
        std::optional<Buffer<int>> buffer{std::in_place, 1 << 20};
        out.fill(0);
        {
            const Graph graph{stream, [&] {
                                  run({.stream = stream}, out);
                                  here.reset();
                                  buffer.reset();
                                  std::jthread{[&] { elsewhere.reset(); }}.join();
                                  Module::load(built("basic.fatbin"));
                              }};
            graph.replay();
        }
        CHECK(out.read()[0] == 1.75F);
        CHECK(collect() == (flags == cudaStreamDefault ? 4 : 0));
        ok(cudaStreamDestroy(stream));
    }
}

GPU_TEST("10,000 loads and unloads leave host and device memory flat") {
    const Image image = built_image("variables.fatbin");
    const Image ptx = built_image("basic.ptx");
    const auto rounds = [&](int count) {
        for (int i = 0; i < count; ++i) {
            const Module module = Module::load(image);
            REQUIRE(module.global<int>("negative").read() == -7);
            if (i % 100 == 0) REQUIRE(run_once(Module::load(ptx, {.jit = {.backend = Backend::driver}})) == 1.75F);
        }
    };
    rounds(200);
    const MemoryUse before = MemoryUse::now();
    rounds(10'000);
    before.expect_flat();
}
