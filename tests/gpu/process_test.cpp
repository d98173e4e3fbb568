// What cannot be undone within a process is tested in a child.

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "cuda/driver.hpp"
#include "cuda/shared_library.hpp"
#include "gpu/gpu.hpp"

namespace {

// Made before the driver starts, and so destroyed after it has shut down.
std::optional<Module> late_module;
std::optional<Buffer<int>> late_buffer;
std::optional<Plugin> late_plugin;

}  // namespace

CHILD_TEST("statics") {
    late_module = Module::load(built("basic.ptx"));
    late_buffer.emplace(100);
    late_plugin.emplace(built("basic.ptx"));
    static const Module early = Module::load(built("basic.ptx"), {.jit = {.backend = Backend::driver}});
    CHECK(run_once(*late_module) + run_once(early) + run_once(*late_plugin) == 5.25F);
    ok(cudaDeviceSynchronize());
}

CHILD_TEST("reset") {
    ok(cudaSetDevice(0));
    const Module module = Module::load(built("basic.ptx"));
    const auto bias = module.global<float>("bias");
    ok(cudaDeviceReset());
    CHECK_REFUSED(bias.read(), context_lost, "reset");
    CHECK(run_once(Module::load(built("basic.ptx"))) == 1.75F);
    ok(cudaFree(nullptr));
    CHECK_REFUSED(bias.write(1), context_lost, "reset");
}

CHILD_TEST("old handle") {
    ok(cudaSetDevice(0));
    std::optional<Module> module = Module::load(built("basic.ptx"));
    ok(cudaDeviceReset());
    void* memory = nullptr;
    ok(cudaMalloc(&memory, 4));
    module.reset();
    CHECK(cudaMemset(memory, 0, 4) == cudaSuccess);
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

CHILD_TEST("own primary") {
    const detail::Driver& cuda = detail::driver();
    const auto is_active = [&] {
        unsigned flags = 0;
        int active = 0;
        return cuda.primary_get_state(0, &flags, &active) == CUDA_SUCCESS && active != 0;
    };
    for (int round = 0; round < 3; ++round) {
        CUcontext context = nullptr;
        REQUIRE(cuda.primary_retain(&context, 0) == CUDA_SUCCESS);
        {
            const Module module = Module::load(built("basic.ptx"), {.device = 0, .on_demand = round == 1});
            REQUIRE(cuda.primary_release(0) == CUDA_SUCCESS);
            CHECK(run_once(module) == 1.75F);
        }
        CHECK(!is_active());
    }
}

CHILD_TEST("sticky") {
    const Module module = Module::load(built("launches.fatbin"));
    const auto arrivals = module.global<unsigned>("arrivals");
    const auto nothing = module.kernel<void()>("nothing");
    module.kernel<void()>("fault")({});
    CHECK_REFUSED(arrivals.read(), context_lost, "earlier kernel", "ILLEGAL_ADDRESS");
    CHECK_REFUSED(nothing({}), context_lost, "earlier kernel");
    CHECK_REFUSED(Module::load(built("basic.fatbin")), context_lost, "earlier kernel");
}

CHILD_TEST("fork") {
    std::optional<Plugin> plugin{std::in_place, built("basic.ptx")};
    const auto bias = plugin->global<float>("bias");
    const pid_t child = ::fork();
    if (child == 0) {
        const auto read = thrown_by([&] { bias.read(); });
        const auto load = thrown_by([] { Module::load(built("basic.ptx")); });
        plugin.reset();
        ::_exit(read && load && read->cause() == Cause::context_lost &&
                        load->message().find("forked") != std::string::npos
                    ? 0
                    : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    CHECK(status == 0);
    CHECK(bias.read() == 0.25F);
}

CHILD_TEST("no toolkit") {
    REQUIRE(system_info().nvjitlink.empty());
    CHECK(run_once(Module::load(Linker{}.add(built("caller.ptx")).add(built("callee.a")).link()), 8) == 104);
    CHECK(run_once(Module::load(built("basic.ptx"), {.per_kernel = true})) == 1.75F);
    CHECK(contents("/proc/self/maps").find("nvJitLink") == std::string::npos);
    CHECK_REFUSED(Module::load(built("parent.ptx")), no_toolkit, "libcudadevrt.a");
    CHECK_REFUSED(Module::load(built("basic.cu")), no_toolkit, "NVRTC");
}

GPU_TEST("a module in a static is destroyed in silence at exit") { expect_quiet_success("statics"); }
GPU_TEST("a reset context is named, and a new load works") { expect_quiet_success("reset"); }
GPU_TEST("a sticky error from an earlier kernel is named") { expect_quiet_success("sticky"); }
GPU_TEST("a module from before a reset does not end the context that came after it") {
    expect_quiet_success("old handle");
}
GPU_TEST("a primary context that the program owns ends with its last handle, and no sooner") {
    expect_quiet_success("own primary");
}
GPU_TEST("a forked child is told that it is one") { expect_quiet_success("fork"); }
GPU_TEST("cuLink links with nvJitLink and the rest of the toolkit hidden") {
    expect_quiet_success("no toolkit", "CULOAD_TOOLKIT=none");
}

CHILD_TEST("eager") {
    const Folder folder;
    Plugin plugin{folder.write("a.ptx", contents(built("basic.ptx")))};
    folder.write("a.ptx", replaced(contents(built("basic.ptx")), "0f3E800000", "0f3F000000"));
    const ReloadEvent event = next_event(plugin);
    CHECK(any_has(event.warnings, "so that no launch is held up"));
    CHECK(run_once(plugin) == 2);
    CHECK(run_once(Module::load(built("basic.ptx"), {.on_demand = true})) == 1.75F);
}

GPU_TEST("under eager loading, a background build keeps out of the driver's compiler") {
    expect_quiet_success("eager", "CUDA_MODULE_LOADING=EAGER CULOAD_TOOLKIT=none");
}

#if CUDA_VERSION >= 12040
CHILD_TEST("green") {
    const Module before = Module::load(built("basic.ptx"), {.on_demand = true});
    const detail::SharedLibrary driver{"libcuda.so.1"};
    const auto call = [&]<class... Args>(const char* name, Args... arguments) {
        CUresult (*function)(Args...) = nullptr;
        driver.bind(function, name);
        REQUIRE(function(arguments...) == CUDA_SUCCESS);
    };
    CUdevResource all{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUcontext context = nullptr;
    call("cuDeviceGetDevResource", 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    call("cuDevSmResourceSplitByCount", &part, &parts, &all, static_cast<CUdevResource*>(nullptr), 0U, 8U);
    call("cuDevResourceGenerateDesc", &description, &part, 1U);
    call("cuGreenCtxCreate", &green, description, 0, unsigned{CU_GREEN_CTX_DEFAULT_STREAM});
    call("cuCtxFromGreenCtx", &context, green);
    call("cuCtxSetCurrent", context);

    // Which multiprocessors a large grid ran on.
    const Image spread = compile(R"(__device__ int used[1024];
        __global__ void mark() { unsigned sm; asm("mov.u32 %0, %%smid;" : "=r"(sm)); used[sm] = 1; })",
                                 "spread.cu");
    for (const std::optional<int> device : {std::optional<int>{}, std::optional{0}}) {
        const Module module = Module::load(spread, {.device = device});
        module.kernel<void()>("mark")({.grid = 100'000});
        const std::vector<int> used = module.global<int[]>("used").read();
        CHECK(std::ranges::count(used, 1) == part.sm.smCount);
    }
    before.global<float[4]>("gain").fill(2);
    CHECK(run_once(before) == 2.25F);
    CHECK(current_context() == context);
}

GPU_TEST("a green context that is current is where kernels run") { expect_quiet_success("green"); }
#endif

CHILD_TEST("first use in a capture") {
    cudaStream_t blocking = nullptr;
    ok(cudaStreamCreate(&blocking));
    for (const bool on_demand : {false, true}) {
        Buffer<float> out;
        Graph{blocking,
              [&] {
                  const Module module = Module::load(built("basic.ptx"), {.on_demand = on_demand});
                  out = Buffer<float>{1};
                  module.global<float>("bias").write_async(1, blocking);
                  module.kernel<void(float*)>("run")({.stream = blocking}, out);
              }}
            .replay();
        CHECK(out.read().front() == 2.5F);
    }
}

GPU_TEST("a load and its lookups do not disturb the capture of a blocking stream") {
    expect_quiet_success("first use in a capture");
}
