// Saves to a file of the running program, on the stand-in driver.
#include "live/live_file.hpp"

#include <fmt/core.h>

#include "fake/runtime.hpp"
#include "live/agreement.hpp"
#include "runtime/modules/program.hpp"

namespace {

using detail::Generation;

constexpr std::string_view plain_source = R"(struct Pair { int a; float b; };
__device__ int count = 1; __constant__ int input; __device__ Pair pair;
extern "C" __global__ void run(Pair p, int n) { count += input + n + p.a; }
int main() { run<<<1, 1>>>({}, 0); })";

struct Build {
    /// Declarations before the kernel, and statements at its start.
    std::string before{};
    std::string more{};
    std::string flags{};
    detail::Stamp stamp{.modified = INT64_MAX, .changed = INT64_MAX};
};

/// A program that was built from `plain_source`.
struct Running {
    explicit Running(Build its_build = {}) : build{std::move(its_build)} {
        folder.write("compile_commands.json",
                     fmt::format(R"([{{"directory": "{}", "file": "a.cu", "command": "nvcc -c a.cu {}"}}])",
                                 folder.path(), build.flags));
        file.emplace(detail::Snapshot{path}, folder.path(), present(detail::unit_with_kernel(&run)), build.stamp,
                     context);
    }

    const Generation& save(std::string_view from, std::string_view to) {
        REQUIRE(has(source, from));
        folder.write("a.cu", replaced(source, from, to));
        return saves.emplace_back(file.value().build(saves.empty() ? nullptr : &saves.back(), {"run"}));
    }

    Build build;
    std::string source = build.before + replaced(plain_source, "int n) {", "int n) {" + build.more);
    Folder folder;
    std::string path = folder.write("a.cu", source);
    Image code = compile_file(path, {.arch = "sm_90", .output = Format::ptx, .compiler = Compiler::nvcc});
    Module loaded = Module::load(code);
    detail::Context context = detail::resolve_context({});
    detail::ContextScope scope{context, "a test"};
    CUfunc_st* run = loaded.any_kernel("run").native();
    int count = 10;
    int input = 7;
    std::array<int, 2> pair{};
    fake::Unit unit{code,
                    {fake::variable("count", count),
                     fake::variable("input", input),
                     fake::variable("pair", pair),
                     {fake::Registration::Kind::kernel, "run", &run, 0}}};
    std::optional<detail::LiveFile> file;
    std::deque<Generation> saves;
};

}  // namespace

FAKE_TEST("saved code has the program's variables, and keeps those that saves add") {
    Running program;
    const Generation& first = program.save("+ p.a; }", "+ p.a + 1; }\n__device__ int added = 5;");
    CHECK(first.warnings.empty());
    const KernelInfo& kernel = *first.kernels.at("run");
    const CUlaunchConfig config{};
    detail::driver().launch_kernel(&config, first.code->function_of(kernel), nullptr, nullptr);
    CHECK(program.count == 11);
    CHECK(first.code->mirrors_of(kernel).at(0).original == reinterpret_cast<CUdeviceptr>(&program.input));

    const auto address = [](const Generation& each) {
        return each.code->storage_of(each.code->image().variable("added")).address;
    };
    CHECK(address(program.save("+ p.a; }", "+ p.a + 2; }\n__device__ int added = 5;")) == address(first));
    const Generation& reset = program.save("count = 1;", "count = 2, added = 6;");
    CHECK(address(reset) != address(first));
    CHECK(any_has(reset.warnings, "added starts afresh"));
    CHECK(!any_has(reset.warnings, "renamed"));
    CHECK(any_has(reset.warnings, "count keeps the program's value"));
    CHECK(any_has(program.save("<<<1, 1>>>", "<<<2, 1>>>").warnings, "host code has changed"));
}

FAKE_TEST("the statics of functions are the program's too, whatever they are called") {
    Running program{{.before = "__device__ int draw() { static int first, last; return ++first + ++last; }",
                     .more = "static int alpha, zeta; count += draw() + ++alpha + ++zeta;"}};
    const Generation& saved = program.save("+ p.a; }", "+ p.a + 1; }");
    CHECK(saved.code->image().variables().size() == 7);
    CHECK(saved.added.empty());
    CHECK(saved.warnings.empty());
}

FAKE_TEST("a variable in a namespace that NVIDIA uses too is still the program's") {
    Running program{{.before = "namespace cuda::sim { __device__ int draw() { static int seed; return ++seed; } }",
                     .more = "count += cuda::sim::draw();"}};
    const Generation& saved = program.save("+ p.a", "- p.a");
    const Variable& seed = saved.code->image().variable("cuda::sim::draw()::seed");
    CUdeviceptr built = 0;
    detail::driver().module_get_global(&built, nullptr, program.loaded.native(), seed.symbol.c_str());
    CHECK(saved.code->storage_of(seed).address == built);
}

FAKE_TEST("a save that changes the full name of a variable says that its value is lost") {
    Running program{
        {.before = "__device__ int draw() { static int seed; return ++seed; }", .more = "count += draw();"}};
    CHECK(any_has(program.save("draw() {", "draw(int = 0) {").warnings, "no draw()::seed, and starts draw(int)::seed"));
    CHECK(any_has(program.save("__constant__ int input;", "namespace { __constant__ int input; }").warnings,
                  "input afresh"));
}

FAKE_TEST("an initial value that is an address is compared by what it points at") {
    Running program{{.before = "#include <cstdio>\n",
                     .more = R"(static const char* const names[] = {"a", "b"}; count += names[n][0];)"}};
    CHECK(program.save("static const char*", R"(printf("first"); static const char*)").warnings.empty());
    CHECK(any_has(program.save(R"("b")", R"("z")").warnings, "names keeps the program's value"));
}

FAKE_TEST("a static that the optimiser may keep as a flag is warned of once, and refused beside a debug build") {
    const std::string once = "static int first = 5; count += first; first = 0;";
    Running program{{.more = once}};
    CHECK(any_has(program.save("+ p.a", "- p.a").warnings, "first may be kept as a flag"));
    CHECK(program.save("+ p.a", "* p.a").warnings.empty());
    CHECK_REFUSED(Running({.more = once, .flags = "-G"}).save("+ p.a", "- p.a"), type_mismatch, "first as a flag");
}

FAKE_TEST("a parameter that is aligned as a tensor map is, does not keep a kernel from being edited") {
    const Folder folder;
    const std::string path = folder.write(
        "a.cu", "struct alignas(64) Map { int v[32]; }; __global__ void k(int* out, Map map) { *out = 1; }");
    const Image built = compile_file(path, {.arch = "sm_90", .output = Format::cubin});
    const Image saved = compile_file(path, {.arch = "sm_90", .output = Format::ptx});
    CHECK(detail::successor_kernel(built.kernels().at(0), built, saved).symbol == built.kernels().at(0).symbol);
}

FAKE_TEST("saved code has the features of sm_90a only if the build had them") {
    const std::string marker = "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n__device__ int specific;\n#endif\n";
    CHECK(Running{{.before = marker, .flags = "-arch=sm_90"}}.save("+ p.a", "- p.a").added.empty());
    CHECK(Running{{.before = marker, .flags = "-arch=sm_90a"}}.save("+ p.a", "- p.a").added.contains("specific"));
    CHECK(Running{{.before = marker, .flags = "-arch=all-major"}}.save("+ p.a", "- p.a").added.empty());
}

FAKE_TEST("a save that the host code cannot work with is refused") {
    Running program;
    const std::array<std::string_view, 3> edits[] = {
        {"int n) {", "float n) {", "parameter 2 of run"},
        {"int n) {", "int n, int more = 0) {", "the parameters of run"},
        {"int a; float b;", "float b; int a;", "parameter 1 of run"},
        {"int count", "float count", "the type of count"},
        {"Pair pair", "Pair pair[2]", "pair had 8 bytes"},
        {"+ p.a; }", "; { static int s; count += ++s; } { static int s; count += s += 2; } }", "several variables"},
        {"__constant__", "__device__", "input has moved"},
        {"+ p.a; }", "; } __global__ void call(void (*f)()) { f(); }", "function pointers"},
    };
    for (const auto& each : edits)
        CHECK_REFUSED(program.save(each[0], each[1]), type_mismatch, each[2], "restart to apply this");
    CHECK_REFUSED(program.save("Pair pair;", "Pair pair; __device__ int* at = &count;"), invalid_argument,
                  "at is tied");
}

FAKE_TEST("a file that is newer than the program, or was built with -rdc, is not followed") {
    for (const detail::Stamp& built : {detail::Stamp{.modified = INT64_MAX}, detail::Stamp{.changed = INT64_MAX}})
        CHECK_REFUSED(Running({.stamp = built}), type_mismatch, "a.cu was edited after the program was built");
    CHECK_REFUSED(Running({.flags = "-rdc=true"}), type_mismatch, "-rdc");
}
