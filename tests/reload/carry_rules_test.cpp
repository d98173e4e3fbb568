#include "reload/carry_rules.hpp"

#include <map>

#include "harness/harness.hpp"

namespace {

using Plan = std::map<std::string, std::string>;

Plan plan(const Image& before, const Image& after, const std::vector<std::string>& reset = {}) {
    constexpr std::string_view actions[] = {"carry", "migrate", "reset", "add", "drop"};
    Plan result;
    for (const detail::CarryStep& step : detail::plan_carry(before, after, reset)) {
        const Variable& variable = *(step.to != nullptr ? step.to : step.from);
        if (!variable.internal) result[variable.name] = actions[static_cast<std::size_t>(step.action)];
    }
    return result;
}

Image source(const std::string& text) {
    return compile("#include <cuload/layout.cuh>\n" + text, "state.cu", {.arch = "sm_90"});
}

Image untyped(const std::string& text) { return compile(text, "state.cu", {.arch = "sm_90", .types = false}); }

}  // namespace

TEST_CASE("each variable is carried, reset, migrated, added or dropped by its rule") {
    const Image before = source(R"(
        __device__ int same = 1, edited = 1, listed, grown[2], retyped, gone;
        __device__ int* addressed = &same;
        __constant__ float moved;
        namespace { __device__ int hidden; }
        __global__ void run() { printf("one %d", hidden++); })");
    const Image after = source(R"(
        __device__ int fresh, same = 1, edited = 2, listed, grown[3];
        __device__ float retyped, moved;
        __device__ int* addressed = &same;
        namespace { __device__ int hidden; }
        __global__ void run() { printf("other %d", hidden++); })");
    CHECK(plan(before, after, {"listed", "absent"}) == Plan{{"same", "carry"},
                                                            {"moved", "carry"},
                                                            {"(anonymous namespace)::hidden", "carry"},
                                                            {"edited", "carry"},
                                                            {"listed", "reset"},
                                                            {"addressed", "carry"},
                                                            {"grown", "migrate"},
                                                            {"retyped", "migrate"},
                                                            {"fresh", "add"},
                                                            {"gone", "drop"}});
}

TEST_CASE("a recorded layout tells a reordered struct from the same one") {
    const auto version = [](const std::string& members, const std::string& listed) {
        return source("struct P { " + members + " }; __device__ P p; CULOAD_LAYOUT(p, " + listed + ");");
    };
    const Image before = version("float a; float b;", "a, b");
    CHECK(plan(before, version("float b; float a;", "a, b")) == Plan{{"p", "migrate"}});
    CHECK(plan(before, version("float a; int b;", "a, b")) == Plan{{"p", "migrate"}});
    CHECK(plan(before, version("float a; float c;", "a, c")) == Plan{{"p", "migrate"}});
    CHECK(plan(before, version("float a; float b;", "b")) == Plan{{"p", "carry"}});
}

TEST_CASE("a variable of no known type that holds a function pointer is reset, and its neighbours are not") {
    const Image image = untyped(R"(
        using Step = int (*)(int);
        __device__ __noinline__ int up(int x) { return x + 1; }
        __device__ __noinline__ int down(int x) { return x - 1; }
        __device__ Step only_stored, only_called, table[4];
        __device__ long long mode, results[4];
        __device__ int* data;
        __global__ void choose(int i) { only_stored = i ? up : down; }
        __global__ void run() { results[mode] = table[mode](*data) + only_called(1); })");
    CHECK(plan(image, image) == Plan{{"only_stored", "reset"},
                                     {"only_called", "reset"},
                                     {"table", "reset"},
                                     {"mode", "carry"},
                                     {"results", "carry"},
                                     {"data", "carry"}});
}

TEST_CASE("a word points into a range from its start to its end, unless something else starts there") {
    const detail::AddressRange ranges[] = {{0x1000, 16}, {0x2000, 8}, {0x2008, 8}};
    const auto is_inside = [&](std::uint64_t word) {
        const std::uint64_t words[] = {0, word};
        return detail::points_into(std::as_bytes(std::span{words}), ranges,
                                   [](std::uint64_t at) { return at == 0x2010; });
    };
    for (const std::uint64_t word : {0x1000U, 0x100fU, 0x1010U, 0x2008U}) CHECK(is_inside(word));
    for (const std::uint64_t word : {0xfffU, 0x1011U, 0x2010U, 0x3000U}) CHECK(!is_inside(word));
    CHECK(!detail::may_hold_address({{}, Space::global, 8, Scalar::f64}));
    CHECK(detail::may_hold_address({{}, Space::global, 20}));
}
