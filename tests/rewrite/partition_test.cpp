#include "rewrite/partition.hpp"

#include <fmt/core.h>

#include "harness/harness.hpp"
#include "support/text.hpp"

namespace {

using detail::Partition;

/// ptxas's lines on one kernel's stack and registers, without its constant banks, which do differ.
std::string usage_of(const Image& cubin, const std::string& kernel) {
    const std::string_view report = detail::after(cubin.log(), "Function properties for " + kernel + '\n');
    return fmt::format("{}; {}", detail::line_at(report, 1), detail::between(report, "Used ", " registers"));
}

std::string text_for(const Image& ptx, std::string_view kernel) {
    const Partition partition{ptx, {}};
    return partition.piece(partition.home_of(kernel)).text;
}

}  // namespace

TEST_CASE("every piece compiles, with the registers and the stack that its kernel has in the whole module" *
          doctest::skip(toolkit_release() < Version{12, 4})) {  // ptxas 12.0 does give some pieces more registers
    for (const char* const file : {"features.ptx", "features_lines.ptx", "sharing.ptx", "names.ptx", "variables.ptx"}) {
        const Image ptx = built_image(file);
        const Image whole = build(ptx, "sm_90");
        const Partition partition{ptx, {}};
        REQUIRE(!partition.obstacle());
        CHECK(build(image_of(partition.piece(Partition::storage).text), "sm_90").kernels().empty());
        for (const KernelInfo& kernel : ptx.kernels()) {
            CAPTURE(kernel.name);
            const Image piece = build(image_of(text_for(ptx, kernel.symbol)), "sm_90");
            CHECK(usage_of(piece, kernel.symbol) == usage_of(whole, kernel.symbol));
            CHECK(has(usage_of(piece, kernel.symbol), "stack frame"));
        }
    }
}

TEST_CASE("only what is right within one module alone stays together") {
    const auto joint_kernels = [](const Image& ptx) {
        const Partition partition{ptx, {}};
        std::string names;
        for (const KernelInfo& kernel : ptx.kernels())
            names += partition.home_of(kernel.symbol) == Partition::joint ? kernel.name + ' ' : "";
        return names;
    };
    CHECK(joint_kernels(built_image("features_lines.ptx")) == "compare dispatch ");
    CHECK(joint_kernels(built_image("sharing.ptx")) == "choose pointers ");
    CHECK(joint_kernels(built_image("parent.ptx")) == "child(float*) run ");
    const std::string other = ".visible .entry other() { ret; }";
    CHECK(joint_kernels(image_of(ptx_module(".global .novel x;" + other, "ld.global.u32 %v, [x];"))) == "run ");
    CHECK(joint_kernels(image_of(ptx_module(".global .u32 a, x;" + other, "ld.global.u32 %v, [x];"))) == "run ");
    CHECK(joint_kernels(image_of(ptx_module(other, ".global .u32 inside;"))) == "run ");

    const Partition features{built_image("features.ptx"), {}};
    CHECK(features.home_of("weights") == Partition::joint);
    CHECK(features.home_of("lookup") == Partition::storage);
    CHECK(features.readers_of("lookup") == std::set{features.home_of("managed"), Partition::joint});
    CHECK(present(Partition{built_image("basic_debug.ptx"), {}}.obstacle()) == "it has debug information");
}

TEST_CASE("a piece is the same whatever is done to other kernels, strings and initial values") {
    const auto compiled = [](std::string_view first, int initial) {
        return compile(fmt::format(R"(__constant__ int scale = {0}; __device__ int total = {0};
            extern "C" __global__ void first(int n) {{ {1} }}
            extern "C" __global__ void second(int n) {{ for (int i = 0; i < n; ++i) printf("%d", total += scale); }})",
                                   initial, first),
                       "two.cu", {.arch = "sm_90", .options = {"-lineinfo"}, .output = Format::ptx});
    };
    const Image before = compiled("", 1);
    const Image after = compiled(R"(while (n--) printf("more %d", total);)", 2);
    CHECK(text_for(before, "second") == text_for(after, "second"));
    CHECK(text_for(before, "first") != text_for(after, "first"));
}

TEST_CASE("a kernel that fills the constant bank keeps its pointers in global memory") {
    const Image ptx = image_of(ptx_module(".const .align 4 .b8 bank[65536]; .global .u32 total;",
                                          "ld.const.u32 %v, [bank+8]; st.global.u32 [total], %v;"));
    const Image piece = build(image_of(text_for(ptx, "run")), "sm_90");
    CHECK(piece.variable("cuload$pointers0").space == Space::global);
}

TEST_CASE("a kernel is parted only if it keeps the addresses of constants to itself") {
    const auto is_parted = [](std::string_view statements) {
        const Image ptx =
            image_of(ptx_module(".const .u32 bank[4]; .const .u32 other[4]; .global .u64 kept;",
                                fmt::format(".reg .b64 a, b; .reg .b32 v; .reg .pred p; {}", statements)));
        return Partition{ptx, {}}.home_of("run") != Partition::joint;
    };
    CHECK(is_parted("ld.const.u32 v, [bank+4];"));
    CHECK(is_parted("ld.global.u64 b, [kept]; mov.u64 a, bank; add.s64 a, a, b; ld.const.u32 v, [a+4];"));
    CHECK(
        is_parted("mov.u64 a, bank; mov.u64 b, other; setp.eq.u64 p, a, b; selp.b64 a, a, b, p; ld.const.u32 v, [a];"));
    CHECK(!is_parted("mov.u64 a, bank; add.s64 b, a, 4; st.global.u64 [kept], b;"));
    CHECK(!is_parted("ld.global.u64 a, [kept]; ld.const.u32 v, [a];"));
    CHECK(!is_parted("mov.u64 a, bank; @p ld.global.u64 a, [kept]; ld.const.u32 v, [a];"));
    CHECK(!is_parted("mov.u64 a, bank; ld.global.u64 b, [kept]; selp.b64 a, a, b, p; ld.const.u32 v, [a];"));
    CHECK(!is_parted("mov.u64 a, bank; ld.global.u64 b, [kept]; setp.eq.u64 p, a, b;"));
    CHECK(
        !is_parted("mov.u64 a, bank; ld.global.u64 b, [kept]; sub.s64 b, b, a; add.s64 a, a, b; ld.const.u32 v, [a];"));
    CHECK(!is_parted("mov.u64 a, bank; ld.global.u64 b, [kept]; mov.u64 a, 0; add.s64 a, a, b; ld.const.u32 v, [a];"));
    CHECK(!is_parted("mov.u64 a, bank; ld.global.u64 b, [kept]; mad.lo.s64 a, a, 0, b; ld.const.u32 v, [a];"));
    CHECK(!is_parted(".reg .b64 d<3>; mov.u64 d2, bank; st.global.u64 [kept], d02;"));
    CHECK(!is_parted("mov.u64 a, bank; cvta.const.u64 b, a;"));
    CHECK(!is_parted(".novel 1 2 ld.global.u64 a, [kept];"));
}

TEST_CASE("numbered names, locations and comments are read as the compiler reads them") {
    const Image numbered = image_of(ptx_module(".global .u32 sum<4>;", "st.global.u32 [sum2], 7;"));
    CHECK(Partition{numbered, {}}.home_of("run") == Partition::joint);
    const std::string externs = ".extern .global .u32 total; .extern .global .u32 total1; .extern .shared .b8 tile[];";
    const Image image = image_of(
        ptx_module(externs, ".reg .b32 total<2>; // no tile\n.loc_intermediate 2 7 2\nld.global.u32 total1, [total];"));
    REQUIRE(image.undefined().size() == 1);
    CHECK(image.undefined()[0].name == "total");
    CHECK(!image.kernel("run").dynamic_shared);
}

TEST_CASE("a literal has one storage, like any other variable") {
    const Image ptx = image_of(ptx_module(".global .u32 __unnamed_1 = 5;", "red.global.add.u32 [__unnamed_1], 1;"));
    const Partition partition{ptx, {}};
    const detail::Piece piece = partition.piece(partition.home_of("run"));
    CHECK(piece.pointers.symbols == std::vector<std::string>{"__unnamed_1"});
    CHECK(build(image_of(piece.text), "sm_90").variables().size() == 1);
    CHECK(image_of(partition.piece(Partition::storage).text).variable(partition.name_at_home("__unnamed_1")).size == 4);
}

TEST_CASE("a kernel is a module by itself only if no other can tell") {
    const auto is_alone = [](std::string_view statements) {
        const Image ptx =
            image_of(ptx_module(".global .b8 $str[2] = {65}; .global .u32 x; .const .u32 c;"
                                ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);"
                                ".func keep(.param .b64 f, .param .b64 a) { ret; }",
                                fmt::format(".reg .u64 s, t; .param .b64 f, a; .param .b32 r; {}", statements)));
        const Partition partition{ptx, {}};
        const std::size_t kernel = ptx.data().outline().by_name.at("run");
        return partition.shares_nothing(kernel) &&
               build(image_of(partition.module_of(kernel)), "sm_90").kernels().size() == 1;
    };
    const std::string literal = "mov.u64 s, $str; cvta.global.u64 t, s;";
    CHECK(is_alone(""));
    CHECK(is_alone(literal + "ld.u8 %v, [t];"));
    CHECK(is_alone(literal + "st.param.b64 [f], t; call (r), vprintf, (f, a);"));
    CHECK(!is_alone(literal + "st.param.b64 [f], t; call keep, (f, a);"));
    CHECK(!is_alone(literal + "st.u64 [0], t; call (r), vprintf, (f, a);"));
    CHECK(!is_alone(literal + ".reg .pred same; setp.eq.u64 same, t, 8;"));
    CHECK(!is_alone("ld.global.u32 %v, [x];"));
    CHECK(!is_alone("ld.const.u32 %v, [c];"));
    CHECK(!is_alone("mov.u64 s, keep;"));
}
