#include "fake/clean.hpp"

namespace {

struct Seen {
    CUstream stream = nullptr;
    int cooperative = 0;
};

Seen last_launch;

void watch_launches() {
    fake::change([](fake::State& state) {
        state.on_launch = [](const fake::Launched& launched) {
            last_launch = {launched.config.hStream};
            for (const CUlaunchAttribute& each : std::span{launched.config.attrs, launched.config.numAttrs})
                last_launch.cooperative += each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE ? each.value.cooperative : 0;
        };
    });
}

}  // namespace

FAKE_TEST("a kernel that may synchronise its grid is launched cooperatively, unless an attribute says otherwise") {
    watch_launches();
    const auto meet = Module::load(image_of(ptx_module("", "mov.b32 %v, %envreg1;"))).kernel<void(float*)>("run");
    meet({}, nullptr);
    CHECK(last_launch.cooperative == 1);
    std::array<CUlaunchAttribute, 1> never{};
    never[0].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    meet({.attributes = never}, nullptr);
    CHECK(last_launch.cooperative == 0);
    Module::load(built("basic.cubin")).kernel<void(float*)>("run")({}, nullptr);
    CHECK((last_launch.cooperative == 0 && last_launch.stream == nullptr));
}

FAKE_TEST("a captured write by name refuses a pinned source, of which it would keep only a snapshot") {
    const Module module = Module::load(built("basic.cubin"));
    const float pinned = 1;
    const float pageable = 2;
    fake::change([&](fake::State& state) { state.pinned = &pinned; });
    module.write_async("bias", &pinned, sizeof pinned, 0, fake::stream());
    fake::change([](fake::State& state) { state.capturing = true; });
    CHECK_REFUSED(module.write_async("bias", &pinned, sizeof pinned, 0, fake::stream()), invalid_argument, "pinned",
                  "by_name.h");
    module.write_async("bias", &pageable, sizeof pageable, 0, fake::stream());
    fake::change([](fake::State& state) { state.capturing = false; });
    fake::destroy_graphs();
}

FAKE_TEST("an option for ptxas that changes results is refused where only the driver would compile") {
    const Folder folder;
    const std::string file = folder.write("a.cu", "__global__ void run(float* p) { p[0] = p[1] * p[2] + p[3]; }");
    const auto load = [&](const std::string& option, Backend backend) {
        return Module::load(file, {.jit = {.backend = backend}, .compile = {.options = {option}}});
    };
    CHECK_REFUSED(load("-Xptxas=--fmad=false", Backend::driver), no_toolkit,
                  "--fmad=false changes what the code computes");
    CHECK(load("-Xptxas=--fmad=false", Backend::automatic).warnings().empty());
    CHECK(any_has(load("-Xptxas=--warn-on-spills", Backend::driver).warnings(), "no effect"));
}
