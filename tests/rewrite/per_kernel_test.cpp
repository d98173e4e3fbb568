#include "rewrite/per_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/harness.hpp"

namespace {

std::vector<std::string> names_in(const Image& image) {
    std::vector<std::string> names;
    for (const KernelInfo& kernel : image.kernels()) names.push_back(kernel.name);
    for (const Variable& variable : image.variables())
        names.push_back(variable.name + ':' + std::to_string(variable.size));
    return names;
}

std::string reason_not_to_split(const std::string& ptx) {
    const auto split = detail::split_by_kernel(image_of(ptx), 1);
    return std::holds_alternative<detail::NotSplit>(split) ? std::get<detail::NotSplit>(split).reason : "";
}

}  // namespace

TEST_CASE("a module built per kernel has the symbols of one built whole") {
    for (const char* const file : {"sharing.ptx", "names.ptx", "variables.ptx"}) {
        const Image pieces = build(built_image(file), "sm_90", {.per_kernel = true});
        for (const std::string& warning : pieces.warnings()) FAIL_CHECK(warning);
        CHECK(names_in(pieces) == names_in(build(built_image(file), "sm_90")));
    }
}

TEST_CASE("after an edit to one kernel, only that kernel is compiled again") {
    const std::string ptx = contents(built("sharing.ptx"));
    build(image_of(ptx), "sm_90", {.per_kernel = true});
    int compiled = 0;
    set_log_sink([&](LogLevel, std::string_view line) { compiled += line.starts_with("compiling a piece") ? 1 : 0; },
                 LogLevel::debug);
    build(image_of(replaced(replaced(ptx, "0f4640E400", "0f4640E000"), "callseq", "renumbered")), "sm_90",
          {.per_kernel = true});
    set_log_sink({});
    CHECK(compiled == 1);
}

TEST_CASE("what is not fully understood is compiled whole, and says why") {
    CHECK(reason_not_to_split(ptx_module("")).empty());
    CHECK(reason_not_to_split(contents(built("basic_debug.ptx"))) == "it has debug information");
    CHECK(reason_not_to_split(contents(built("parent.ptx"))) == "it takes a kernel's address");
    CHECK(has(reason_not_to_split(ptx_module(".global .u32 a, b;")), "statement that cuload does not know"));
    CHECK(has(reason_not_to_split(ptx_module(".func f() { ret; } .func g(); .alias g, f;")), ".alias"));
    CHECK(has(reason_not_to_split(ptx_module("", ".global .u32 inside;")), "variable inside itself"));
    CHECK(has(
        reason_not_to_split(ptx_module(".shared .u32 s; .func f() { st.shared.u32 [s], 1; ret; } .global .u64 p = f;")),
        "through a pointer uses shared memory"));
    const std::string tiles = ".extern .shared .align 1024 .b8 tiles[];";
    CHECK(reason_not_to_split(ptx_module(tiles)).empty());
    CHECK(has(reason_not_to_split(ptx_module(tiles, ".shared .u32 flag;")), "alignment"));

    const Image whole = build(built_image("basic_debug.ptx"), "sm_90", {.per_kernel = true});
    CHECK(whole.warnings().at(0).find("compiled whole") != std::string::npos);
    CHECK_REFUSED(build(image_of(ptx_module("", "oops;")), "sm_90", {.per_kernel = true}), invalid_ptx, "test:9");
}

TEST_CASE("a piece has only its own line information") {
    const auto largest_piece = [](int kernels) {
        std::string source = "template <int N> __device__ __forceinline__ float step(float x) { return x * N; }\n";
        for (int i = 0; i < kernels; ++i)
            source += fmt::format("__global__ void k{0}(float* p) {{ *p = step<{0}>(*p); }}\n", 100 + i);
        const Image ptx = compile(source, "lines.cu",
                                  {.arch = "sm_90", .options = {"-lineinfo"}, .output = Format::ptx, .types = false});
        CHECK(build(ptx, "sm_90", {.kernels = {"k100", "k101"}, .per_kernel = true}).warnings().empty());
        const auto pieces = std::get<std::vector<std::string>>(detail::split_by_kernel(ptx, 1));
        CHECK(has(pieces.back(), ".debug_str"));
        return std::ranges::max(pieces, {}, &std::string::size).size();
    };
    CHECK(largest_piece(60) == largest_piece(12));
}

TEST_CASE("choosing kernels keeps every variable, the kernels that they launch, and the line numbers") {
    const Image chosen = build(built_image("names.ptx"), "sm_90", {.kernels = {"fill<float, 4>", "run"}});
    CHECK(chosen.kernels().size() == 2);
    CHECK(chosen.variables().size() == built_image("names.ptx").variables().size());
    CHECK(detail::keep_kernels(built_image("parent.ptx"), {"run"}).kernels().size() == 2);

    const Image broken = image_of(ptx_module(".entry first()\n{\nbad;\n}", "oops;"));
    CHECK_REFUSED(build(broken, "sm_90", {.kernels = {"run"}}), invalid_ptx, "12 | oops;");
    CHECK_REFUSED(build(broken, "sm_90", {.kernels = {"rum"}}), not_found, "run");
    CHECK_REFUSED(build(built_image("basic.cubin"), "sm_90", {.kernels = {"rum"}}), not_found, "run");
}
