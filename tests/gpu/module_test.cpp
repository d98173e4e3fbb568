#include <cuda.h>

#include "cuda/shared_library.hpp"
#include "gpu/gpu.hpp"

namespace {

constexpr JitOptions by_driver{.backend = Backend::driver};
constexpr JitOptions by_toolkit{.backend = Backend::toolkit};

}  // namespace

GPU_TEST("every kind of file loads and computes the same") {
    std::vector<std::string> files{"basic.ptx",        "basic_debug.ptx",   "basic.fatbin",     "basic_fallback.fatbin",
                                   "basic_lz4.fatbin", "basic_zstd.fatbin", "basic_lto.fatbin", "basic.o",
                                   "basic.a",          "basic.so",          "basic.cu"};
    if (is_sm_90()) files.insert(files.end(), {"basic.cubin", "basic_sm90a.cubin", "basic_rdc.cubin"});
    for (const std::string& file : files) {
        CAPTURE(std::string{file});
        const Module module = Module::load(built(file));
        CHECK(run_once(module) == 1.75F);
        CHECK(module.global<int>("launches").read() == 1);
        CHECK(module.native() != nullptr);
    }
}

GPU_TEST("a load keeps the limit on registers that a fatbin has for its PTX") {
    for (const LoadOptions& options : {LoadOptions{.jit = by_driver}, LoadOptions{.jit = by_toolkit},
                                       LoadOptions{.jit = by_driver, .on_demand = true}}) {
        CHECK(Module::load(built("hungry.fatbin"), options).any_kernel("hungry").attributes().registers > 32);
        CHECK(Module::load(built("limited.fatbin"), options).any_kernel("hungry").attributes().registers == 32);
    }
}

GPU_TEST("the driver itself loads a bundle, by its cubin or by its PTX") {
    CUresult (*load)(CUmodule*, const void*) = nullptr;
    detail::SharedLibrary{"libcuda.so.1"}.bind(load, "cuModuleLoadData");
    ok(cudaSetDevice(0));
    for (const Image& code : {build(built("basic.ptx")), built_image("basic.ptx")}) {
        const Image fatbin = bundle({build(built("basic.ptx"), "sm_75"), code});
        CUmodule module = nullptr;
        REQUIRE(load(&module, fatbin.bytes().data()) == CUDA_SUCCESS);
        CHECK(run_once(borrow(module, fatbin)) == 1.75F);
    }
}

GPU_TEST("repaired PTX computes the same by either compiler, and strict refuses it") {
    const std::string clean = contents(built("basic.ptx"));
    const std::string version{clean.substr(clean.find(".version"), 12)};
    const auto expect_repaired = [](const std::string& text) {
        CHECK(run_once(Module::load(image_of(text))) == 1.75F);
        CHECK(run_once(Module::load(image_of(text), {.jit = by_driver})) == 1.75F);
    };
    for (const std::string& text : {"\xef\xbb\xbf" + clean, utf16(clean), utf16(replaced(clean, "\n", "\r\n"), true),
                                    "// 5 \xc2\xb5s\n" + clean}) {
        expect_repaired(text);
        CHECK_REFUSED(Module::load(image_of(text), {.strict = true}), invalid_ptx, "strict mode makes no repairs");
    }
    const std::string too_new = replaced(clean, version, ".version 99.0");
    expect_repaired(too_new);
    CHECK_REFUSED(Module::load(image_of(too_new), {.strict = true}), driver_too_old, "99.0", "strict mode");
    CHECK(Module::load(image_of(too_new)).warnings().size() == 1);
    CHECK(run_once(Module::load(image_of(replaced(clean, "\n", "\r\n") + '\0'), {.strict = true})) == 1.75F);
}

GPU_TEST("both compilers give their logs, and the offending line") {
    for (const JitOptions& jit : {by_driver, by_toolkit}) {
        // Text that the driver has in its own cache leaves no log.
        const Folder unique;
        const Module module = Module::load(image_of(ptx_module("// " + unique.path())), {.jit = jit});
        CHECK(module.log().find("registers") != std::string::npos);

        std::string statements;
        for (int i = 0; i < 3000; ++i) statements += "bad.u32 %v;\n";
        const auto error = thrown_by([&] { Module::load(image_of(ptx_module("", statements)), {.jit = jit}); });
        expect_error(error, Cause::invalid_ptx, {"test:9", "9 | bad.u32 %v;"});
        CHECK(present(error).log().find("line 3008") != std::string::npos);
        CHECK(present(error).result() == (jit.backend == Backend::driver ? 218 : 0));
    }
}

GPU_TEST("JIT options reach both compilers") {
    const Image image = built_image("sharing.ptx");
    for (const Backend backend : {Backend::driver, Backend::toolkit}) {
        const auto registers = [&](JitOptions jit) {
            jit.backend = backend;
            return Module::load(image, {.jit = jit}).any_kernel("shared_memory").attributes().registers;
        };
        CHECK(registers({.optimization = 0}) != registers({}));
        CHECK(registers({.optimization = 0, .max_registers = 24}) <= 24);
        CHECK(registers({.optimization = 0}) > 24);
        CHECK(registers({.line_info = true}) == registers({}));
        CHECK(run_once(Module::load(built("basic_debug.ptx"), {.jit = {.debug = true, .backend = backend}})) == 1.75F);
    }
}

GPU_TEST("a source's raw limit on registers holds under both compilers, on demand and with imports") {
    std::string loads;
    std::string stores;
    for (int i = 0; i < 60; ++i) {
        const std::string n = std::to_string(i);
        loads += replaced("float v# = p[#];", "#", n);
        stores += replaced("p[#] = v# * v" + std::to_string(59 - i) + ';', "#", n);
    }
    const Folder folder;
    const std::string file =
        folder.write("a.cu", "__global__ void run(float* p) {" + loads + "__syncthreads();" + stores + '}');
    const Buffer<float> spare(1);
    CHECK(Module::load(file).any_kernel("run").attributes().registers > 32);
    for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
        const CompileOptions limited{.options = {"--maxrregcount=32"}, .compiler = compiler};
        for (const LoadOptions& options :
             {LoadOptions{.compile = limited}, LoadOptions{.compile = limited, .on_demand = true},
              LoadOptions{.compile = limited, .imports = {{"spare", spare}}}})
            CHECK(Module::load(file, options).any_kernel("run").attributes().registers <= 32);
    }
}

SM_90_TEST("source that needs sm_90a runs under both compilers") {
    const Folder folder;
    const std::string file = folder.write("a.cu", R"(constexpr float step = 2;
        extern "C" __global__ void run(float* x) { if (*x < 0) asm volatile("wgmma.fence.sync.aligned;"); *x += step; })");
    for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
        for (const bool on_demand : {false, true}) {
            const Module code = Module::load(file, {.compile = {.compiler = compiler}, .on_demand = on_demand});
            CHECK(run_once(code, 1) == 3);
        }
    }
}

GPU_TEST("a load reaches the verdict of a check") {
    const std::string cubin = contents(built("basic.cubin"));
    const Folder folder;
    const std::string shared = ptx_module(".shared .align 4 .b8 s[65536];", "ld.volatile.shared.u32 %v, [s];");
    for (const std::string& bytes :
         {cubin.substr(0, cubin.size() / 2), replaced(cubin, "\n", "\r\n"), contents(built("basic_sm80.cubin")),
          contents(built("caller.ptx")), contents(built("caller.cubin")), contents(built("two_units.so")),
          ptx_module(".const .b8 a[70000];"), ptx_module("", "%v = 1;"), shared, std::string{}}) {
        const std::string file = folder.write("input", bytes);
        const Report report = check(file);
        for (const JitOptions& jit : {JitOptions{}, by_driver}) {
            const std::optional<Error> error = thrown_by([&] { Module::load(file, {.jit = jit}); });
            REQUIRE(error.has_value() == report.error.has_value());
            if (error) CHECK(error->cause() == present(report.error).cause());
        }
    }
}

GPU_TEST("names are found as the source writes them") {
    std::vector<std::string> files{"names.ptx"};
    if (is_sm_90()) files.insert(files.end(), {"names.cubin", "names_rdc.cubin"});
    for (const std::string& file : files) {
        for (const JitOptions& jit : {JitOptions{}, by_driver}) {
            CAPTURE(std::string{file});
            const Module module = Module::load(built(file), {.jit = jit});
            CHECK(module.global<int>("depth").read() == 3);
            CHECK(module.global<int>("hidden").read() == 5);
            CHECK(module.global<int>("file_local").read() == 7);
            CHECK(run_once(module) == 21);
            CHECK(module.global<int>("run::calls").read() == 1);
            CHECK(module.global<int>("managed_total").read() == 12);

            const Buffer<float> out{1};
            module.global<float>("slot<float>").write(0.5F);
            module.kernel<void(float*)>("fill<float,4>")({}, out);
            CHECK(out.read()[0] == 4.5F);
            CHECK(!module.find_global<int>("absent"));
        }
    }
}

GPU_TEST("a kernel launches a kernel, through either linker") {
    CHECK(run_once(Module::load(built("parent.cu"))) == 5);
    for (const JitOptions& jit : {by_driver, by_toolkit})
        CHECK(run_once(Module::load(built("parent.ptx"), {.jit = jit})) == 5);
}

GPU_TEST("linked code computes the right number, and keeps every variable") {
    for (const JitOptions& jit : {JitOptions{}, by_driver, by_toolkit}) {
        for (const char* const callee : {"callee.ptx", "callee.o", "callee.a", "callee.cu"}) {
            CAPTURE(std::string{callee});
            const Image linked = Linker{{.jit = jit}}.add(built("caller.ptx")).add(built(callee)).link();
            const Module module = Module::load(linked);
            CHECK(run_once(module, 8) == 104);
            CHECK(module.global<int>("host_only").read() == 11);
            CHECK(!linked.log().empty());
        }
    }
    const Module optimised = Module::load(Linker{{.lto = true}}.add(built("caller.cu")).add(built("callee.cu")).link());
    CHECK(run_once(optimised, 8) == 104);
    CHECK(optimised.global<int>("host_only").read() == 11);
    CHECK_REFUSED(Linker{{.jit = by_driver}}.add(built("callee.ptx")).add(image_of(ptx_module("", "oops;"))).link(),
                  invalid_ptx, "9 | oops;");
}

GPU_TEST("a template kernel is found by the expression that made it") {
    const Image image = compile(
        "using real = float; constexpr int n = 6;\n"
        "template <class T, int N> __global__ void times(T* x) { *x *= N; }",
        "times.cu", {.instantiate = {"times<real, n + 1>"}});
    const Buffer<float> value{1};
    value.write({3.0F});
    Module::load(image).kernel<void(float*)>("times<real, n + 1>")({}, value);
    CHECK(value.read()[0] == 21);
}

GPU_TEST("only the named kernels are compiled, and many modules load at once") {
    for (const JitOptions& jit : {JitOptions{}, by_driver}) {
        const Module module = Module::load(built("names.ptx"), {.jit = jit, .kernels = {"run"}});
        CHECK(run_once(module) == 21);
        CHECK(module.global<float[2]>("other::gain").size() == 2);
        CHECK(!module.find_kernel<void(float*, float)>("scale"));

        const auto modules = Module::load_all(
            std::vector<Path>{built("basic.ptx"), built("names.ptx"), built("basic.cu")}, {.jit = jit});
        CHECK(run_once(modules[0]) + run_once(modules[1]) + run_once(modules[2]) == 24.5F);
    }
}

GPU_TEST("check and load agree on the verdict and the warnings, across options") {
    const std::string newer = ptx_module("", "", ".version 99.0\n.target sm_75");
    const Image images[] = {built_image("basic.ptx"),
                            built_image("basic.cubin"),
                            built_image("basic_fallback.fatbin"),
                            built_image("basic_rdc.cubin"),
                            built_image("basic_lto.fatbin"),
                            built_image("caller.ptx"),
                            built_image("parent.ptx"),
                            built_image("basic_debug.ptx"),
                            image_of(newer),
                            image_of(ptx_module("", "frob;")),
                            image_of("\xef\xbb\xbf" + ptx_module(""))};
    const LoadOptions choices[] = {{},
                                   {.jit = {.backend = Backend::driver}},
                                   {.jit = {.backend = Backend::toolkit}},
                                   {.jit = {.optimization = 1, .max_registers = 32, .line_info = true}},
                                   {.jit = {.max_registers = 0}},
                                   {.kernels = {"run"}},
                                   {.kernels = {"absent"}},
                                   {.per_kernel = true},
                                   {.per_kernel = true, .strict = true},
                                   {.strict = true},
                                   {.on_demand = true}};
    for (const Image& image : images) {
        for (const LoadOptions& options : choices) {
            INFO(image.name(), ", choice ", &options - choices);
            const Report report = check(image, {.load = options});
            std::vector<std::string> warnings;
            const std::optional<Error> refusal = thrown_by([&] {
                const Module module = Module::load(image, options);
                module.any_kernel("run");
                warnings = module.warnings();
            });
            REQUIRE(report.complete);
            REQUIRE(report.ok() == !refusal);
            if (refusal) CHECK(present(report.error).cause() == refusal->cause());
            if (!refusal) CHECK(report.warnings.size() == warnings.size());
        }
    }
}

GPU_TEST("the constructors of LLVM's code run at the load, in the order of their priorities") {
    const Image code = image_of(ptx_module(R"(.global .f32 value = 0f3F800000;
.func twice() { .reg .f32 %f; ld.global.f32 %f, [value]; add.f32 %f, %f, %f; st.global.f32 [value], %f; ret; }
.func plus() { .reg .f32 %f; ld.global.f32 %f, [value]; add.f32 %f, %f, 0f41200000; st.global.f32 [value], %f; ret; }
.visible .const .align 8 .u64 __init_array_object_a_65535 = twice;
.visible .const .align 8 .u64 __init_array_object_b_101 = plus;
.weak .global .align 8 .u64 __init_array_start;
.weak .global .align 8 .u64 __init_array_end;
.weak .entry nvptx$device$init()
{
    .reg .pred %done; .reg .b64 %at, %end, %function;
    ld.global.u64 %at, [__init_array_start];
    ld.global.u64 %end, [__init_array_end];
next:
    setp.ge.u64 %done, %at, %end;
    @%done ret;
    ld.global.u64 %function, [%at];
    shape : .callprototype ()_ ();
    call %function, (), shape;
    add.s64 %at, %at, 8;
    bra next;
})"));
    const LoadOptions ways[] = {
        {}, {.jit = {.backend = Backend::driver}}, {.kernels = {"run"}}, {.per_kernel = true}, {.on_demand = true}};
    for (const LoadOptions& options : ways) {
        const Module module = Module::load(code, options);
        CHECK(module.global<float>("value").read() == 22);
    }
    const Module finished = Module::load(image_of(text_of(build(code))));
    finished.any_kernel("nvptx$device$init").launch({}, {});
    CHECK(finished.global<float>("value").read() == 22);
}
