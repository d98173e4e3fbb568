// Saves to a file of the running program, on the stand-in driver.
#include "live/live_file.hpp"

#include "fake/runtime.hpp"
#include "runtime/modules/program.hpp"

namespace {

using detail::Generation;

constexpr std::string_view plain_source = R"(struct Pair { int a; float b; };
__device__ int count = 1; __constant__ int input = 7; __device__ Pair pair;
extern "C" __global__ void run(Pair p, int n, int m) { count += input + n - m + p.a; }
extern "C" __global__ void other(int* out) { *out = 100; }
int main() { run<<<1, 1>>>({}, 0, 0); })";

struct Build {
    /// Declarations before the kernel, and statements at its start.
    std::string before{};
    std::string more{};
    /// What the database says, and what the program was really built with besides.
    std::vector<std::string> flags{};
    std::vector<std::string> unlisted{};
    Format format = Format::ptx;
};

/// A program that was built from `plain_source`.
struct Running {
    explicit Running(Build its_build = {}) : build{std::move(its_build)} {
        step.read_start();
        file.emplace(step, detail::LiveFile::compile(step.at_start(), Arch{90}, context),
                     detail::Part{present(detail::unit_with_kernel(&run)), 0}, context);
    }

    const Generation& save(std::string_view from, std::string_view to) {
        REQUIRE(has(source, from));
        folder.write("a.cu", replaced(source, from, to));
        detail::DependencyList read;
        const Generation* const last = saves.empty() ? nullptr : &saves.back();
        const detail::Input saved = detail::LiveFile::compile(step.now(read), Arch{90}, context);
        const Generation& next = saves.emplace_back(file.value().build(saved, last));
        detail::TableSwap tables;
        tables.add(running != nullptr ? &running->tables : nullptr, next.tables);
        tables.make(writes);
        running = &next;
        return next;
    }

    static std::vector<std::string> both(std::vector<std::string> first, const std::vector<std::string>& second) {
        first.insert(first.end(), second.begin(), second.end());
        return first;
    }

    Build build;
    std::string source = build.before + replaced(plain_source, "int m) {", "int m) {" + build.more);
    Folder folder;
    std::string path = folder.write("a.cu", source);
    detail::BuildStep step{
        {folder.path(), path, both({"nvcc", "-c", "a.cu"}, build.flags), {}, detail::Language::cuda}};
    Image code = compile_file(path, {.arch = "sm_90",
                                     .options = both(build.flags, build.unlisted),
                                     .output = build.format,
                                     .compiler = Compiler::nvcc,
                                     .types = false});
    Module loaded = Module::load(code);
    detail::Context context = detail::resolve_context({});
    detail::ContextScope scope{context, "a test"};
    CUfunc_st* run = loaded.any_kernel("run").native();
    CUfunc_st* other = loaded.any_kernel("other").native();
    int count = 10;
    int input = 7;
    std::array<int, 2> pair{};
    fake::Unit unit{code,
                    {fake::variable("count", count),
                     fake::variable("input", input),
                     fake::variable("pair", pair),
                     {fake::Registration::Kind::kernel, "run", &run, 0},
                     {fake::Registration::Kind::kernel, "other", &other, 0}}};
    detail::HostWrites writes;
    std::optional<detail::LiveFile> file;
    std::deque<Generation> saves;
    const Generation* running = nullptr;
};

}  // namespace

FAKE_TEST("saved code has the program's variables, and keeps those that saves add") {
    Running program;
    const Generation& first = program.save("+ p.a; }", "+ p.a + 1; }\n__device__ int added = 5;");
    const Generation::Kernel& kernel = first.kernels.at("run");
    const CUlaunchConfig config{};
    detail::driver().launch_kernel(&config, kernel.function, nullptr, nullptr);
    CHECK(program.count == 11);
    CHECK(kernel.constants.at(0).original == reinterpret_cast<CUdeviceptr>(&program.input));

    const CUdeviceptr address = first.added.at("added").second;
    CHECK(program.save("+ p.a; }", "+ p.a + 2; }\n__device__ int added = 5;").added.at("added").second == address);
    CHECK(program.save("+ p.a; }", "+ p.a + 2; }\n__device__ int added = 6;").added.at("added").second != address);
}

FAKE_TEST("only the kernels that a save changes get new code") {
    Running program;
    CHECK(program.save("struct Pair", "// a remark\n\nstruct Pair").kernels.empty());
    const Generation& saved = program.save("100", "200");
    CHECK(saved.kernels.size() == 1);
    CHECK(saved.kernels.contains("other"));
}

FAKE_TEST("the statics of functions are the program's too, even in a namespace that NVIDIA uses") {
    Running program{{.before = "namespace cuda::sim { __device__ int draw() { static int seed; return ++seed; } }",
                     .more = "static int alpha, zeta; count += cuda::sim::draw() + ++alpha + ++zeta;"}};
    const Generation& saved = program.save("+ p.a", "- p.a");
    CHECK(saved.added.empty());
    const Variable& seed = saved.code->image().variable("cuda::sim::draw()::seed");
    CUdeviceptr built = 0;
    detail::driver().module_get_global(&built, nullptr, program.loaded.native(), seed.symbol.c_str());
    CHECK(saved.code->storage_of(seed).address == built);
}

FAKE_TEST("a save that changes the full name of a variable is refused, since its value would be lost") {
    Running program{
        {.before = "__device__ int draw() { static int seed; return ++seed; }", .more = "count += draw();"}};
    CHECK_REFUSED(program.save("draw() {", "draw(int = 0) {"), type_mismatch,
                  "draw()::seed is gone and draw(int)::seed is new");
}

FAKE_TEST("an edited table takes its new values, unless the program has written it") {
    Running program;
    program.save("input = 7", "input = 8");
    CHECK(program.input == 8);
    CHECK_REFUSED(program.save("count = 1", "count = 2"), type_mismatch, "initial value of count", "has written");
    CHECK(program.count == 10);
    CHECK_REFUSED(program.save("Pair pair;", "Pair pair{1, 2};"), type_mismatch, "may have cleared it");

    // A fresh build would be written to in the same way, even with the value that it had.
    program.writes.note(&program.input, 0, sizeof program.input);
    program.save("input = 7", "input = 9");
    CHECK(program.input == 8);
}

FAKE_TEST("a table gets its first values back, even after a save that did without it") {
    Running program;
    program.save("input = 7", "input = 8");
    program.save("__constant__ int input = 7", "constexpr int input = 1");
    program.save("input = 7", "input = 7");
    CHECK(program.input == 7);
}

FAKE_TEST("an initial value that is an address is compared by what it points at") {
    Running program{{.before = "#include <cstdio>\n",
                     .more = R"(static const char* const names[] = {"a", "b"}; count += names[n][0];)"}};
    CHECK(program.save("static const char*", R"(printf("first"); static const char*)").kernels.contains("run"));
    CHECK_REFUSED(program.save(R"("b")", R"("z")"), type_mismatch, "names holds addresses");
}

FAKE_TEST("a static that the optimiser may keep as a flag refuses the edits of its kernel, and no others") {
    Running program{{.more = "static int first = 5; count += first; first = 0;"}};
    CHECK_REFUSED(program.save("+ p.a", "- p.a"), type_mismatch, "::first, and the optimiser may keep it as a flag");
    CHECK(program.save("100", "200").kernels.contains("other"));
}

FAKE_TEST("a parameter that is aligned as a tensor map is, does not keep a kernel from being edited") {
    Running program{
        {.before = "struct alignas(64) Map { int v[32]; }; __global__ void k(int* out, Map map) { *out = 33; }",
         .format = Format::cubin}};
    CHECK(program.save("33", "34").kernels.size() == 1);
}

FAKE_TEST("a save that the program cannot work with is refused") {
    Running program;
    const std::array<std::string_view, 3> edits[] = {
        {"int m) {", "float m) {", "parameter 3 of run"},
        {"int m) {", "int m, int more = 0) {", "the parameters of run"},
        {"int n, int m", "int m, int n", "parameter n of run has changed its place"},
        {"int a; float b;", "float b; int a;", "parameter 1 of run"},
        {"void other", "void another", "other is gone"},
        {"int count", "float count", "the type of count"},
        {"Pair pair", "Pair pair[2]", "pair had 8 bytes"},
        {"__constant__", "__device__", "input has moved"},
        {"100; }", "100; } __device__ void f() {} __device__ void (*pointer)() = f;", "gained or lost f()"},
    };
    for (const auto& each : edits)
        CHECK_REFUSED(program.save(each[0], each[1]), type_mismatch, each[2], "restart to apply this");
}

FAKE_TEST("a struct that old kernels may have stored cannot change, and one that is only a local can") {
    Running program{{.before = "struct Leaf { int x, y; }; struct Node { Leaf* leaf; }; struct Local { int u, v; };"
                               "__global__ void walk(Node* node) { Local own{1, 2}; node->leaf->x = own.u; }"}};
    CHECK_REFUSED(program.save("x, y", "y, x"), type_mismatch, "can lead to Leaf::x");
    CHECK(program.save("u, v", "v, u").kernels.size() == 1);
}

FAKE_TEST("a kernel with no indirect call can be edited beside one that has") {
    Running program{{.before =
                         "__device__ int f() { return 44; } __device__ int g() { return 55; }"
                         "__global__ void call(int (**to)(), int n) { to[n] = n > 1 ? f : g; to[to[0]()] = f; }"}};
    CHECK(program.save("+ p.a", "- p.a").kernels.size() == 1);
    CHECK_REFUSED(program.save("44", "45"), type_mismatch, "may have another address in new code");
}

// Another release's ptxas is passed over for the driver, and the stand-in gives functions no addresses.
FAKE_TEST("a virtual function can be edited, while the set of them is the same" *
          doctest::skip(toolkit_release() != Version{13, 0})) {
    Running program{{.before = R"(
        struct Shape { __device__ virtual int area() { return 0; } __device__ virtual int spare() { return 3; } };
        struct Square : Shape { __device__ int area() override { return 44; } };
        __global__ void make(Shape** all) { all[0] = new Square; all[1] = new Shape; }
        __global__ void measure(Shape** all, int* out) { *out = all[*out]->area(); })",
                     .format = Format::cubin}};
    CHECK(program.save("44", "45").kernels.contains("_Z7measurePP5ShapePi"));
    CHECK_REFUSED(program.save("44; }", "44; } __device__ int spare() override { return 4; }"), type_mismatch,
                  "gained or lost Square::spare()");
}

FAKE_TEST("the database's flags are checked against the code that was built, as PTX or as a cubin") {
    const std::string scaled = "\n#ifdef TWICE\nn *= 2;\n#endif\n";
    for (const Format format : {Format::ptx, Format::cubin}) {
        CHECK_REFUSED(Running({.more = scaled, .unlisted = {"-DTWICE"}, .format = format}), type_mismatch,
                      "does not give the code that the program has for run");
        CHECK(Running{{.more = scaled, .flags = {"-DTWICE"}, .unlisted = {"-DIDLE"}, .format = format}}.file);
    }
}
