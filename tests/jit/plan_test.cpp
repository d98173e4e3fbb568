// Routes for machines that are only described.
#include "jit/plan/plan.hpp"

#include "harness/harness.hpp"
#include "image/select.hpp"
#include "source/compilers/attempts.hpp"
#include "target/releases.hpp"

namespace {

using namespace detail;
using Action = Step::Action;
using Input = InputFacts::Kind;
using Release = std::optional<Version>;

constexpr int gpus[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
constexpr Version releases[] = {{12, 0}, {12, 2}, {12, 4}, {12, 6}, {12, 8}, {12, 9}, {13, 0}, {13, 2}, {13, 5}};

struct Machine {
    int gpu = 90;
    Release driver = Version{13, 0};
    Release toolkit = Version{13, 0};
    bool eager = false;

    Tools tools() const {
        const auto installed = [this] { return toolkit; };
        const auto local = [this] {
            return driver ? std::optional{Tools::LocalDriver{*driver, Arch{gpu}, eager}} : std::nullopt;
        };
        return {toolkit ? "/toolkit" : "", toolkit.has_value(), installed, installed, installed, installed, local};
    }

    Task task(const LoadOptions& options, Goal goal = Goal::load) const {
        return {.goal = goal, .target = {Arch{gpu}, driver}, .options = options, .background = eager};
    }

    Route route(const std::vector<InputFacts>& inputs, const LoadOptions& options = {}, Goal goal = Goal::load) const {
        return plan(inputs, task(options, goal), tools());
    }

    /// For source in a string.
    Attempt first_attempt(const LoadOptions& options = {}, Goal goal = Goal::load) const {
        return plan_attempts({"a.cu", Origin::string}, task(options, goal), tools()).front();
    }

    std::vector<Action> actions(const std::vector<InputFacts>& inputs, const LoadOptions& options = {},
                                Goal goal = Goal::load) const {
        std::vector<Action> all;
        for (const Step& step : route(inputs, options, goal).steps) all.push_back(step.action);
        return all;
    }
};

InputFacts lone_ptx(Version version = {7, 0}) {
    return {.name = "a.ptx", .kind = Input::ptx, .arch = Arch{50}, .ptx_version = version, .bytes = 1 << 20};
}

InputFacts object(int sm, Version built_by) {
    return {.name = "a.o", .kind = Input::cubin, .arch = Arch{sm}, .built_by = built_by, .needs_link = true};
}

bool knows(Version release, int gpu) {
    return gpu >= (release.major == 12 ? 50 : 75) && first_release_with(Arch{gpu})->cuda <= release;
}

/// Every GPU with every driver that supports it, and every toolkit or none.
void for_each_machine(const std::function<void(const Machine&)>& check) {
    for (const int gpu : gpus) {
        for (const Version driver : releases) {
            if (first_release_with(Arch{gpu})->cuda > driver) continue;
            check({gpu, driver, std::nullopt});
            for (const Version toolkit : releases) {
                INFO("sm_", gpu, ", driver ", driver.str(), ", toolkit ", toolkit.str());
                check({gpu, driver, toolkit});
            }
        }
    }
}

}  // namespace

TEST_CASE("on every machine PTX ends with the driver, and ptxas comes first only with the driver's release") {
    for_each_machine([](const Machine& machine) {
        const Route route = machine.route({lone_ptx()});
        const bool by_ptxas = machine.toolkit == machine.driver && knows(*machine.toolkit, machine.gpu);
        REQUIRE(machine.actions({lone_ptx()}) ==
                (by_ptxas ? std::vector{Action::ptxas, Action::driver_jit} : std::vector{Action::driver_jit}));
        REQUIRE((route.steps.back().driver_flags.threads != 0) == (machine.driver >= Version{13, 0}));
        if (!by_ptxas) return;
        REQUIRE(route.steps[0].excused == std::vector{Cause::no_toolkit});
        REQUIRE(route.steps[0].arch.sm() == machine.gpu);
        const Route threaded = machine.route({lone_ptx()}, {.jit = {.threads = 4}});
        REQUIRE(threaded.steps[0].threads_flag == (machine.toolkit >= Version{12, 8} ? "--split-compile=4" : ""));
    });
}

TEST_CASE("on every machine source compiles to something that its driver loads, or the toolkit is blamed") {
    for_each_machine([](const Machine& machine) {
        if (!machine.toolkit || (machine.toolkit->major == 13 && machine.gpu < 75)) {
            expect_error(thrown_by([&] { machine.first_attempt(); }), Cause::no_toolkit, {});
            return;
        }
        const Attempt step = machine.first_attempt();
        const bool direct = knows(*machine.toolkit, machine.gpu) && machine.toolkit->major <= machine.driver->major;
        REQUIRE(step.output == (direct ? Format::cubin : Format::ptx));
        REQUIRE(knows(*machine.toolkit, step.arch.sm()));
        REQUIRE(runs_on(step.output, step.arch, Arch{machine.gpu}));
    });
}

TEST_CASE("on every machine a check verifies or says that it cannot, and links where the load would") {
    for_each_machine([](const Machine& machine) {
        const Route route = machine.route({lone_ptx()}, {}, Goal::check);
        REQUIRE(route.steps.back().unverified);
        REQUIRE(machine.actions({lone_ptx(), lone_ptx()}) == std::vector{Action::driver_link});
        REQUIRE(machine.actions({lone_ptx(), lone_ptx()}, {}, Goal::check) == std::vector{Action::driver_link});
    });
}

TEST_CASE("PTX that is too new goes to a toolkit that reads it, or is relabelled") {
    const Machine with_toolkit{90, Version{12, 2}, Version{12, 9}};
    CHECK(with_toolkit.actions({lone_ptx({8, 8})}) == std::vector{Action::ptxas, Action::driver_jit});
    CHECK(!with_toolkit.route({lone_ptx({8, 8})}).steps[0].reads_ptx);
    CHECK(with_toolkit.route({lone_ptx({8, 8})}).steps[1].reads_ptx == Version{8, 2});
    CHECK(with_toolkit.actions({lone_ptx({8, 8}), lone_ptx()}) == std::vector{Action::nvjitlink});
    CHECK(Machine{90, Version{12, 2}, Version{13, 0}}.actions({lone_ptx({9, 0})}) == std::vector{Action::driver_jit});
    CHECK_REFUSED(with_toolkit.route({lone_ptx({8, 8})}, {.strict = true}), driver_too_old, "PTX 8.8", "strict");
}

TEST_CASE("which cubins link together depends on the linker") {
    const auto output = [](int cubin, int gpu, Version linker) {
        return Machine{gpu, std::nullopt, linker}
            .route({object(cubin, {12, 0})}, {}, Goal::build)
            .steps.at(0)
            .arch.sm();
    };
    CHECK(output(70, 75, {12, 9}) == 75);
    CHECK(output(60, 61, {12, 0}) == 61);
    CHECK(output(100, 103, {12, 9}) == 103);
    CHECK(output(100, 103, {13, 0}) == 100);
    CHECK(output(80, 87, {13, 0}) == 80);
    const InputFacts lto{.name = "a.ltoir", .kind = Input::lto, .arch = Arch{100}};
    CHECK(Machine{103}.route({lto}).steps.at(0).arch == Arch{"sm_103f"});
    CHECK(Machine{120}.route({lto}).steps.at(0).arch == Arch{120});
}

TEST_CASE("under eager loading a background compile keeps away from the driver's compiler") {
    CHECK(Machine{90, Version{13, 0}, Version{12, 9}, true}.actions({lone_ptx()}) ==
          std::vector{Action::ptxas, Action::driver_link});
    const Route alone = Machine{90, Version{13, 0}, std::nullopt, true}.route({lone_ptx()});
    CHECK(alone.steps.at(0).action == Action::driver_link);
    CHECK(any_has(alone.steps.at(0).warnings, "registers may differ"));
}

TEST_CASE("a file goes to nvcc first, a string to NVRTC, and an option of NVRTC's or the caller overrules both") {
    using enum Compiler;
    const Machine machine;
    Tools tools = machine.tools();
    const auto order = [&](Origin origin, const CompileOptions& options = {}) {
        std::vector<Compiler> compilers;
        for (const Attempt& each : plan_attempts({"a.cu", origin}, machine.task({.compile = options}), tools))
            compilers.push_back(each.compiler);
        return compilers;
    };
    CHECK(order(Origin::file) == std::vector{nvcc, nvrtc});
    CHECK(order(Origin::string) == std::vector{nvrtc, nvcc});
    CHECK(order(Origin::file, {.compiler = nvrtc}) == std::vector{nvrtc});
    CHECK(order(Origin::string, {.compiler = nvcc}) == std::vector{nvcc});
    CHECK(order(Origin::file, {.options = {"--device-int128"}}) == std::vector{nvrtc, nvcc});
    CHECK(order(Origin::file, {.options = {"-default-device"}}) == std::vector{nvrtc, nvcc});
    CHECK_REFUSED(order(Origin::file, {.options = {"-default-device"}, .compiler = nvcc}), invalid_argument,
                  "only NVRTC");

    tools.nvcc = [] { return std::nullopt; };
    CHECK(order(Origin::file) == std::vector{nvrtc});
    CHECK_REFUSED(order(Origin::file, {.compiler = nvcc}), no_toolkit, "needs nvcc");
}

TEST_CASE("a source is assembled on all its threads, and optimised late only where nvJitLink can") {
    const LoadOptions options{.jit = {.threads = 6}};
    CHECK(Machine{}.first_attempt(options).threads_flag == "-Xptxas=--split-compile=6");
    const Setting all_cores{"CULOAD_THREADS", "0"};
    CHECK(Machine{}.first_attempt({}, Goal::build).threads_flag == "-Xptxas=--split-compile=0");
    CHECK(Machine{.toolkit = Version{12, 6}}.first_attempt(options).threads_flag.empty());

    const auto first_step = [](std::optional<Version> linker) {
        const Machine machine;
        Tools tools = machine.tools();
        tools.nvjitlink = [&] { return linker; };
        return plan_attempts({"a.cu"}, machine.task({.on_demand_source = true}), tools).front();
    };
    CHECK(first_step(Version{13, 0}).output == Format::lto);
    for (const auto linker : {std::optional<Version>{}, std::optional{Version{12, 9}}}) {
        CHECK(first_step(linker).output == Format::ptx);
        CHECK(any_has(first_step(linker).warnings, "a.cu is optimised whole, as with on_demand"));
    }
}

TEST_CASE("every option reaches every tool that can take it") {
    const LoadOptions options{.jit = {.optimization = 2, .max_registers = 40, .line_info = true}};
    const Route route = Machine{}.route({lone_ptx()}, options);
    for (const char* const flag : {"-O2", "-maxrregcount=40", "-lineinfo"}) {
        CHECK(any_has(route.steps[0].flags, flag));
        CHECK(any_has(Machine{90, std::nullopt}.route({lone_ptx(), lone_ptx()}, options, Goal::build).steps[0].flags,
                      flag));
    }
    CHECK(route.steps[1].driver_flags.optimization == 2);
    CHECK(route.steps[1].driver_flags.max_registers == 40);
    CHECK(route.steps[1].driver_flags.line_info);
    CHECK(Machine{}.first_attempt(options).output == Format::ptx);
}

TEST_CASE("an option that cannot apply is a warning, and a refusal under strict") {
    const Image cubin = built_image("basic.cubin");
    CHECK(any_has(build(cubin, "sm_90", {.jit = {.max_registers = 32}}).warnings(), "max_registers"));
    CHECK(any_has(build(cubin, "sm_90", {.compile = {.include_paths = {"a"}}}).warnings(), "not source"));
    CHECK_REFUSED(build(cubin, "sm_90", {.per_kernel = true, .strict = true}), invalid_argument, "per_kernel");
    const std::vector<Path> both{built("caller.ptx"), built("callee.ptx")};
    CHECK(any_has(build(both, "sm_90", {.kernels = {"run"}}).warnings(), "linked whole"));
    CHECK_REFUSED(build(both, "sm_90", {.kernels = {"rum"}}), not_found, "run");
    CHECK(any_has(
        build_portable(built("basic.cu"), "sm_90", {.jit = {.max_registers = 32}, .compile = {.output = Format::ptx}})
            .warnings(),
        "max_registers"));
}

TEST_CASE("macros and instances are refused for code that was not compiled with them") {
    const CompileOptions options{.defines = {"N=2"}, .arch = "sm_90", .output = Format::ptx};
    const Image ptx = compile("__device__ int table[N];", "a.cu", options);
    CHECK(build(ptx, "sm_90", {.compile = {.defines = {"N=2"}}}).variable("table").size == 8);
    CHECK_REFUSED(build(ptx, "sm_90", {.compile = {.defines = {"N=3"}}}), invalid_argument, "compiled already",
                  "-DN=3");
    CHECK_REFUSED(build({built("basic.ptx")}, "sm_90", {.compile = {.instantiate = {"k<int>"}}}), invalid_argument,
                  "k<int>");
}

TEST_CASE("a link is refused where its files differ in options that change results") {
    const Folder folder;
    const std::vector<Path> files{folder.write("fast.cu", "__global__ void fast(float* v) { v[0] /= v[1]; }"),
                                  folder.write("exact.cu", "__global__ void exact(float* v) { v[0] *= v[1]; }")};
    const auto link = [&](const std::string& flags, Format output) {
        const auto entry = [&](const std::string& file, const std::string& own) {
            return R"({"directory": ".", "file": ")" + file + R"(", "command": "nvcc -c )" + own + ' ' + file + "\"}";
        };
        folder.write("compile_commands.json", '[' + entry("fast.cu", flags) + ',' + entry("exact.cu", "") + ']');
        return build(files, "sm_90", {.compile = {.output = output, .compile_commands = folder.path()}});
    };
    CHECK_REFUSED(link("--use_fast_math", Format::lto), invalid_argument, "fast.cu", "exact.cu", "ftz");
    CHECK_REFUSED(link("-Xptxas -dlcm=cg", Format::cubin), invalid_argument, "load-cache=cg", "same options");
    CHECK(link("--use_fast_math", Format::cubin).kernels().size() == 2);
}

TEST_CASE("a cubin crosses between Tegra and desktop GPUs only as a last resort, with a warning") {
    const auto cubin = [](const char* arch) { return compile_file(built("basic.cu"), {.arch = arch}); };
    const auto chosen = [](const Image& image, int gpu) {
        return select_code(image, {Arch{gpu}}, Purpose::load).entries().at(0);
    };
    const Image both = bundle({cubin("sm_86"), cubin("sm_87")});
    CHECK(chosen(both, 89).arch == Arch{86});
    CHECK(chosen(both, 87).arch == Arch{87});
    CHECK(chosen(bundle({cubin("sm_80"), built_image("basic.ptx")}), 87).kind == Format::ptx);
    CHECK(any_has(build(cubin("sm_80"), "sm_87").warnings(), "Tegra"));
    CHECK(any_has(build(cubin("sm_87"), "sm_89").warnings(), "Tegra"));
}

TEST_CASE("drivers are known by Jetson's numbers too, and one past the table is not taken for its last row") {
    CHECK(parse_driver_version("540.4.0") == Version{12, 6});
    CHECK(parse_driver_version("540.2.0") == Version{12, 2});
    CHECK(parse_driver_version("r36.4") == Version{12, 6});
    CHECK(newest_ptx(parse_driver_version("615.10")));
    CHECK(!newest_ptx(parse_driver_version("700")));
}

TEST_CASE("a check takes the load's options, and says its route and whether it is complete") {
    const Version here = present(system_info().toolkit);
    const Report report = check(built("basic.ptx"), {.arch = "sm_90", .driver = here, .load = {.kernels = {"run"}}});
    CHECK(report.complete);
    CHECK(any_has(report.route, "driver's own release"));
    expect_error(check(built("basic.ptx"), {.arch = "sm_90", .load = {.kernels = {"rum"}}}).error, Cause::not_found,
                 {"run"});
    CHECK(!check(image_of(ptx_module(".global .samplerref s;", "", ".version 8.0\n.target sm_80, texmode_independent")),
                 {.arch = "sm_90", .driver = here})
               .complete);
}

TEST_CASE("PTX that is too new for the driver is warned of, unless the toolkit here has just made it from source") {
    const Machine machine{.driver = Version{13, 0}, .toolkit = Version{13, 2}};
    InputFacts ptx = lone_ptx({9, 2});
    CHECK(has(machine.route({ptx}).steps.at(0).warnings.at(0), "it takes the CUDA 13.2 toolkit"));
    ptx.from_source = true;
    CHECK(machine.route({ptx}).steps.at(0).warnings.empty());
}
