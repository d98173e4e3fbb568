// What cannot be undone within a process is tested in a child.

#include <sys/wait.h>
#include <unistd.h>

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
GPU_TEST("a forked child is told that it is one") { expect_quiet_success("fork"); }
GPU_TEST("cuLink links with nvJitLink and the rest of the toolkit hidden") {
    expect_quiet_success("no toolkit", "CULOAD_TOOLKIT=none");
}
