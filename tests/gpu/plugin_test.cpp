#include <algorithm>
#include <atomic>
#include <thread>

#include "gpu/gpu.hpp"

namespace {

/// Counts its launches, and gives `version`.
std::string counting_ptx(int version) {
    return ptx_module(".global .align 8 .u64 counter;",
                      "red.global.add.u64 [counter], 1; mov.b32 %v, " + std::to_string(version) + ";");
}

}  // namespace

GPU_TEST("1,000 reloads beside four launching threads lose no increment and no memory") {
    const Folder folder;
    Plugin plugin{folder.write("count.ptx", counting_ptx(0)), {.load = {.jit = {.cache = false}}, .watch = false}};
    const auto run = plugin.kernel<void(int*)>("run");
    const auto counter = plugin.global<unsigned long long>("counter");
    const Buffer<int> out{5};

    std::atomic<unsigned long long> launched = 0;
    std::vector<std::jthread> threads(4);
    for (std::size_t i = 0; i < threads.size(); ++i) {
        threads[i] = std::jthread{[&, i](const std::stop_token& stop) {
            const TestStream stream;
            while (!stop.stop_requested()) {
                for (int n = 0; n < 20; ++n, ++launched) run({.stream = stream}, out.data() + i);
                stream.wait();
            }
        }};
    }

    int running = 0;
    const auto reload = [&](int first, int count) {
        for (int version = first; version < first + count; ++version) {
            const bool broken = version % 5 == 0;
            folder.write("count.ptx",
                         broken ? replaced(counting_ptx(version), "ret;", "oops;") : counting_ptx(version));
            REQUIRE(plugin.reload().ok() == !broken);
            if (!broken) running = version;
            run({}, out.data() + 4);
            ++launched;
            REQUIRE(out.read()[4] == running);
            REQUIRE(plugin.image().variable("counter").size == 8);
        }
    };
    reload(1, 100);
    const MemoryUse before = MemoryUse::now();
    reload(101, 1000);
    before.expect_flat();

    threads.clear();
    MESSAGE("launches: ", launched.load());
    CHECK(counter.read() == launched);
    CHECK(plugin.generation() == 881);
}

GPU_TEST("a graph and a pin keep the generation that they hold") {
    const Folder folder;
    Plugin plugin{folder.write("count.ptx", counting_ptx(1)), {.load = {.jit = {.backend = Backend::driver}}}};
    const auto run = plugin.kernel<void(int*)>("run");
    const Buffer<int> out{1};
    const TestStream stream;
    const Graph graph{stream, [&] { run({.stream = stream}, out); }};

    std::optional<Module> pinned;
    for (const int version : {2, 3}) {
        folder.replace("count.ptx", counting_ptx(version));
        REQUIRE(next_event(plugin).ok());
        if (version == 2) pinned = plugin.pin();
    }
    graph.replay();
    CHECK(out.read()[0] == 1);
    present(pinned).kernel<void(int*)>("run")({}, out);
    CHECK(out.read()[0] == 2);
    run({}, out);
    CHECK(out.read()[0] == 3);
}

GPU_TEST("a graph from before a reload shares the variables and the constants of the handles") {
    const auto source = [](const std::string& factor) {
        return "__device__ int sum; __constant__ int step; __global__ void add() { sum += step * " + factor + "; }";
    };
    for (const bool on_demand : {false, true}) {
        const Folder folder;
        Plugin plugin{folder.write("a.cu", source("1")), {.load = {.on_demand = on_demand}, .watch = false}};
        const auto add = plugin.kernel<void()>("add");
        const TestStream stream;
        const Graph first{stream, [&] { add({.stream = stream}); }};
        folder.write("a.cu", source("10"));
        REQUIRE(plugin.reload().ok());
        const Graph second{stream, [&] { add({.stream = stream}); }};
        folder.write("a.cu", source("100"));
        REQUIRE(plugin.reload().ok());

        plugin.global<int>("step").write(2);
        first.replay();
        second.replay();
        add({});
        CHECK(plugin.global<int>("sum").read() == 222);
    }
}

GPU_TEST("a swap leaves the capture of a non-blocking stream whole, and comes after it") {
    const Folder folder;
    Plugin plugin{folder.write("count.ptx", counting_ptx(1))};
    const auto run = plugin.kernel<void(int*)>("run");
    const Buffer<int> out{1};
    const TestStream stream;
    const Graph graph{stream, [&] {
                          run({.stream = stream}, out);
                          folder.replace("count.ptx", counting_ptx(2));
                          for (int i = 0; i < 100; ++i, std::this_thread::sleep_for(std::chrono::milliseconds{10}))
                              REQUIRE(!plugin.poll());
                      }};
    CHECK(next_event(plugin).generation == 2);
    graph.replay();
    CHECK(out.read()[0] == 1);
}

GPU_TEST("an object that the old code made calls the new code of its virtual function") {
    const std::string source = R"(
        struct Shape { int size = 5; __device__ virtual int area() const { return 0; } };
        struct Square : Shape { __device__ int area() const override { return size * size; } };
        __device__ Shape* shape;
        __global__ void make(int square) { shape = square ? new Square : new Shape; }
        extern "C" __global__ void run(float* out) { *out = shape->area(); })";
    const Folder folder;
    Plugin plugin{folder.write("a.cu", source), {.watch = false}};
    plugin.kernel<void(int)>("make")({}, 1);
    const Buffer<float> out{1};
    const TestStream stream;
    const Graph graph{stream, [&] { plugin.kernel<void(float*)>("run")({.stream = stream}, out); }};
    folder.write("a.cu", replaced(source, "size * size", "size * size + 1"));
    REQUIRE(plugin.reload().carried == std::vector<std::string>{"shape"});
    CHECK(run_once(plugin) == 26);
    graph.replay();
    CHECK(out.read()[0] == 25);

    folder.write("a.cu", replaced(source, "int size = 5;", "int size = 5; __device__ virtual void first() {}"));
    expect_error(plugin.reload().error, Cause::invalid_argument, {"a graph may still run the old code"});
}

GPU_TEST("queued work ends on the old code, and state follows the carry rules") {
    const std::string source = R"(
        using Step = float (*)(float);
        __device__ float kept = 1;
        __constant__ float edited = 2;
        __managed__ int managed;
        __device__ int listed, grown[2], going;
        __device__ float* preset = &kept;
        __device__ float* aimed;
        __device__ Step step;
        __device__ __noinline__ float up(float x) { return x + 1; }
        __device__ __noinline__ float down(float x) { return x - 1; }
        extern "C" __global__ void aim(int i) { aimed = &kept; step = i ? up : down; managed = listed = grown[1] = 7; }
        extern "C" __global__ void run(float* out) { kept += 10; *out = step ? step(edited) : *preset; }
        extern "C" __global__ void tile() { extern __shared__ int s[]; s[0] = 0; })";
    const Folder folder;
    const auto migrate = [](const Migration& change) {
        std::ranges::copy(change.old_value, change.new_value.begin());
        return true;
    };
    Plugin plugin{folder.write("state.cu", source), {.reset = {"listed"}, .migrate = migrate}};
    plugin.kernel<void(int)>("aim")({}, 1);
    plugin.any_kernel("tile").reserve_shared_bytes(60 << 10);
    plugin.any_kernel("tile").set_shared_carveout(75);

    const TestStream stream;
    const Buffer<float> out{1};
    folder.write("state.cu", replaced(replaced(replaced(source, "edited = 2", "edited = 3"), "grown[2], going",
                                               "grown[3], coming = 4"),
                                      "+= 10", "+= 100"));
    std::this_thread::sleep_for(std::chrono::milliseconds{500});
    stream.stall();
    plugin.kernel<void(float*)>("run")({.stream = stream}, out);
    const ReloadEvent event = next_event(plugin);
    INFO(event.message());
    REQUIRE(event.ok());

    CHECK(out.read()[0] == 3);
    CHECK(event.carried == std::vector<std::string>{"aimed", "kept", "managed", "preset"});
    CHECK(event.reset.size() == 3);
    CHECK(plugin.global<int>("managed").read() + plugin.global<int>("listed").read() +
              plugin.global<int>("coming").read() ==
          11);
    CHECK(plugin.global<int[]>("grown").read() == std::vector<int>{0, 7, 0});
    CHECK(plugin.global<float*>("aimed").read() == plugin.global<float>("kept").address());
    CHECK(plugin.global<float>("edited").read() == 3);
    CHECK(run_once(plugin) == 111);
    CHECK(plugin.any_kernel("tile").attributes().max_dynamic_shared_bytes == 60 << 10);
    CHECK(plugin.any_kernel("tile").attributes().shared_carveout == 75);
}

GPU_TEST("a plugin of several files is linked again, and keeps its statics") {
    const Folder folder;
    const std::string callee =
        "static __device__ int calls; __device__ float offset;\n"
        "extern \"C\" __device__ float store_value(float) { return ++calls * 1; }";
    Plugin plugin{{built("caller.cu"), folder.write("callee.cu", callee)}};
    CHECK(run_once(plugin) == 1);
    folder.write("callee.cu", replaced(callee, "* 1", "* 10"));
    REQUIRE(next_event(plugin).ok());
    CHECK(run_once(plugin) == 20);
}

GPU_TEST("kernels see what is written to members by name, on demand too, and after the members have moved") {
    const auto source = [](const std::string& members) {
        return "struct Scene { " + members + R"( }; __constant__ Scene scene;
__global__ void a(float* out) { out[0] = scene.gain * scene.taps[2]; }
__global__ void b(float* out) { out[1] = scene.mode; })";
    };
    for (const bool on_demand : {false, true}) {
        const Folder folder;
        Plugin plugin{folder.write("a.cu", source("int mode; float gain, taps[3];")),
                      {.load = {.on_demand = on_demand}, .watch = false}};
        const Buffer<float> out{2};
        const auto results = [&] {
            for (const char* const name : {"a", "b"}) plugin.kernel<void(float*)>(name)({}, out);
            return out.read();
        };
        const auto gain = plugin.global<float>("scene.gain");
        const auto mode = plugin.global<int>("scene.mode");
        plugin.global<float>("scene.taps[2]").write(3);
        CHECK(results() == std::vector<float>{0, 0});
        gain.write(2);
        mode.write(5);
        CHECK(results() == std::vector<float>{6, 5});

        folder.write("a.cu", source("float taps[4]; double extra; float gain; int mode;"));
        REQUIRE(plugin.reload().ok());
        CHECK(results() == std::vector<float>{6, 5});
        Batch{}.set(gain, 4.0F).set(mode, -1).submit();
        CHECK(results() == std::vector<float>{12, -1});
    }
}
