#include "live/host_code.hpp"

#include "harness/harness.hpp"

namespace {

constexpr std::string_view program = R"(#define BLOCK (WARPS * 32)
#define WARPS 4
#define GAIN 2
#define WIDE 0
#define FAST 0
#pragma pack(1)
#define KERNEL extern "C" __global__
#define BOTH __host__ __device__
constexpr int tile = 16;
constexpr float damping = 0.5f;
struct Body { float mass; __device__ float pull() const { return mass * 3; } };
__device__ int table[2] = {1, 2};
BOTH int both(int x) { return x + 10; }
__device__ __host__ int either(int x) { return x + 20; }
template <class T> __device__ T helper(T x) { if (x) { return x + 30; } return x; }
KERNEL void __launch_bounds__(128) run(float* out, int width, int height) { *out = GAIN * damping * tile * BLOCK + 40; }
int main() {
    const float captured = 9.5f;
    each([=] __device__(int i) { return i * captured + 50; }, 60);
#if WIDE || defined(TALL)
    run<<<tile, BLOCK>>>(nullptr, 70, 80);
#endif
}
__device__ void last() {
#if FAST
    __threadfence();
#endif
})";

std::string said_of(std::string_view from, std::string_view to) {
    const auto read = [](const std::string& text) {
        const detail::IncludeScan scan{text, "a.cu", {}, {}};
        return detail::host_code_in(detail::read_own_code(text, "a.cu", {}, scan), "a.cu");
    };
    REQUIRE(has(program, from));
    return detail::host_difference(read(std::string{program}), read(replaced(program, from, to))).value_or("");
}

}  // namespace

TEST_CASE("an edit to what only the device runs leaves the host code as it was") {
    const std::pair<std::string_view, std::string_view> edits[] = {{"GAIN 2", "GAIN 3"},
                                                                   {"0.5f", "0.6f"},
                                                                   {"mass * 3", "mass * 4"},
                                                                   {"{1, 2}", "{1, 3}; __constant__ int more"},
                                                                   {"+ 30", "+ 31"},
                                                                   {"+ 40", "+ 41"},
                                                                   {"+ 50", "+ 51"},
                                                                   {"(128)", "(256)"},
                                                                   {"int main() {", "// a remark\n\nint main()\n{"}};
    for (const auto& [from, to] : edits) CHECK(said_of(from, to) == "");
}

TEST_CASE("an edit to host code is noticed, and a macro or a constant that it uses is named") {
    const std::pair<std::string_view, std::string_view> edits[] = {{"+ 10", "+ 11"},
                                                                   {"+ 20", "+ 21"},
                                                                   {"60", "61"},
                                                                   {"9.5f", "9.6f"},
                                                                   {"70, 80", "80, 70"},
                                                                   {"float mass;", "int mass;"},
                                                                   {"int width, int height", "int height, int width"}};
    for (const auto& [from, to] : edits) CHECK(has(said_of(from, to), "host code has changed"));
    CHECK(has(said_of("WIDE 0", "WIDE 1"), "host code uses WIDE,"));
    CHECK(has(said_of("#define GAIN", "#define TALL\n#define GAIN"), "host code has changed"));
    CHECK(has(said_of("pack(1)", "pack(4)"), "host code has changed"));
    CHECK(said_of("FAST 0", "FAST 1").empty());
    CHECK(has(said_of("WARPS 4", "WARPS 8"), "host code uses WARPS,"));
    CHECK(has(said_of("tile = 16", "tile = 32"), "host code uses tile,"));
}

TEST_CASE("a header's macro or constant is named even where only other files could use it on the host") {
    const Folder folder;
    const std::string path = folder / "a.cu";
    const auto read = [&](std::string_view header, const std::string& own_macros) {
        folder.write("config.h", header);
        const std::string text = own_macros + "#include \"config.h\"\n__global__ void k(int* out) { *out = N * tile; }";
        const detail::IncludeScan scan{text, path, {}, {}};
        return detail::host_code_in(detail::read_own_code(text, path, {}, scan), path);
    };
    constexpr std::string_view header = "#define N 4\nconstexpr int tile = 16;\n__device__ int f() { return 1; }\n";
    const detail::HostCode built = read(header, "#define GAIN 2\n");
    const auto said = [&](std::string_view from, std::string_view to) {
        const detail::HostCode saved = read(replaced(header, from, to), "#define GAIN 3\n#define FAST\n");
        CHECK(!detail::host_difference(built, saved));
        return detail::header_difference(built, saved).value_or("");
    };
    CHECK(has(said("N 4", "N 8"), "changed N;"));
    CHECK(has(said("16", "32"), "changed tile;"));
    CHECK(has(said("N 4", "N 4\n#define WIDE"), "changed WIDE;"));
    CHECK(said("return 1", "return 2").empty());
}
