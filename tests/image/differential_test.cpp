#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "harness/harness.hpp"
#include "support/text.hpp"

// ptxas is the judge: what cuload reads from PTX must be what it reads from the cubin that ptxas makes of it.

namespace {

std::string describe(const std::optional<Dim>& extent) {
    return extent ? fmt::format("{}x{}x{}", extent->x, extent->y, extent->z) : "none";
}

std::string describe(const KernelInfo& kernel) {
    std::string text = fmt::format("{} block {} most {} cluster {} {}:", kernel.name, describe(kernel.required_block),
                                   describe(kernel.max_block), describe(kernel.required_cluster), kernel.needs_cluster);
    for (std::size_t i = 0; i < kernel.params.size(); ++i)
        text += fmt::format(" {}@{}", kernel.params[i].size, kernel.param_offsets.at(i));
    return text;
}

std::string describe(const Variable& variable) {
    std::string text = fmt::format("{} {} {} {}:", variable.name, to_string(variable.space), variable.size,
                                   variable.initialised_with_address);
    for (const std::byte each : variable.initial) text += fmt::format("{:02x}", std::to_integer<int>(each));
    return text;
}

void expect_agreement(const Image& ptx, Arch arch) {
    // From its bytes alone, so that it has no notes from the PTX.
    const Image cubin = image_of(text_of(build(ptx, arch)));
    REQUIRE(ptx.kernels().size() == cubin.kernels().size());
    for (const KernelInfo& kernel : cubin.kernels()) {
        CHECK(describe(ptx.kernel(kernel.symbol)) == describe(kernel));
        if (cubin.kernels().size() == 1) CHECK(ptx.kernel(kernel.symbol).dynamic_shared == kernel.dynamic_shared);
    }
    for (const Variable& variable : ptx.variables()) {
        // In a finished cubin, the address of a function is a plain number.
        if (!variable.holds_function_pointer) CHECK(describe(variable) == describe(cubin.variable(variable.symbol)));
    }
    for (const Variable& variable : cubin.variables()) CHECK_NOTHROW(ptx.variable(variable.symbol));
}

class Generator {
public:
    explicit Generator(unsigned seed) : random_{seed} {}

    std::string module() {
        std::string text =
            ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 anchor[4];\n.global .texref picture;\n";
        for (const char* const name : {"add", "abs", "min", "ld", "v", "a$b"}) text += variable(name);
        for (int i = 0; i < 24; ++i) text += variable(fmt::format("x{}", i));
        for (const char* const name : {"mul", "k"}) text += kernel(name);
        return text;
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }
    std::string pick(std::initializer_list<std::string_view> choices) {
        return std::string{*(choices.begin() + below(choices.size()))};
    }

    std::string integer(int depth) {
        if (depth == 0)
            return pick(
                {"0", "1", "7", "100", "0x7f", "0xFFFFFFFF", "017", "0b101", "5U", "WARP_SZ", "0x8000000000000001"});
        const std::string left = integer(depth - 1);
        const std::string right = integer(depth - 1);
        switch (below(6)) {
            case 0: return pick({"-", "~", "!", "(.u64)", "(.s64)"}) + '(' + left + ')';
            case 1: return '(' + left + pick({" / ", " % ", " << ", " >> "}) + pick({"3", "4U", "9"}) + ')';
            case 2: return fmt::format("({} ? {} : {})", left, right, integer(0));
            default:
                return left +
                       pick({" + ", " - ", " * ", " & ", " | ", " ^ ", " < ", " >= ", " == ", " != ", " && ", " || "}) +
                       right;
        }
    }

    std::string real(int depth) {
        if (depth == 0) return pick({"1.0", "0.1", "2.5e3", "1e-2", "3.", "0d400921FB54442D18"});
        const std::string left = real(depth - 1);
        return pick({"", "-"}) + '(' + left + pick({" + ", " - ", " * "}) + real(depth - 1) + pick({")", ") / 3.0"});
    }

    std::string value(const std::string& type) {
        if (type == "u64" && below(8) == 0) return pick({"anchor", "generic(anchor)", "generic(anchor)+4"});
        if (type == "f32" && below(4) == 0) return "0f3FC00000";
        const auto depth = static_cast<int>(below(3));
        return type[0] == 'f' ? real(depth) : integer(depth);
    }

    /// Rows may be short.
    std::string values(const std::string& type, std::span<const std::size_t> shape, bool is_vector) {
        if (shape.empty()) return value(type);
        std::vector<std::string> parts(is_vector && shape.size() == 1 ? shape[0] : 1 + below(shape[0]));
        for (std::string& part : parts) part = values(type, shape.subspan(1), is_vector);
        return '{' + detail::join(parts, ", ") + '}';
    }

    std::string variable(std::string_view name) {
        const std::string type = pick({"b8", "u8", "s16", "u32", "s32", "b32", "u64", "s64", "f32", "f64"});
        std::vector<std::size_t> shape(below(3));
        const bool initialised = below(4) != 0;
        std::string dimensions;
        for (std::size_t& size : shape) {
            size = 1 + below(4);
            dimensions += dimensions.empty() && initialised && below(4) == 0 ? "[]" : fmt::format("[{}]", size);
        }
        const bool is_vector = below(6) == 0;
        if (is_vector) shape.push_back(2);
        const std::string space =
            pick({".global", ".const", ".visible .global", ".weak .const", ".global .attribute(.managed)"});
        const std::string alignment = pick({"", ".align 16", ".align 64"});
        return fmt::format("{} {} {}.{} {}{}{};\n", space, alignment, is_vector ? ".v2 " : "", type, name, dimensions,
                           initialised ? " = " + values(type, shape, is_vector) : "");
    }

    std::string kernel(std::string_view name) {
        std::vector<std::string> parameters(below(6));
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            const std::string form =
                pick({".u8 p{}", ".u16 p{}", ".f32 p{}", ".u64 p{}", ".u64 .ptr .global .align 16 p{}",
                      ".align 8 .b8 p{}[12]", ".align 2 .b8 p{}[6]", ".align 16 .b8 p{}[16]"});
            parameters[i] = ".param " + fmt::format(fmt::runtime(form), i);
        }
        const std::string block =
            pick({"", ".reqntid 128", ".reqntid 8, 4, 2", ".maxntid 256, 1, 1 .minnctapersm 2", ".maxntid 16, 16"});
        return fmt::format(".visible .entry {}({}) {} {} {{ ret; }}\n", name, detail::join(parameters, ", "), block,
                           pick({"", "", ".explicitcluster", ".explicitcluster .reqnctapercluster 2, 1, 1"}));
    }

    std::mt19937 random_;
};

}  // namespace

TEST_CASE("generated declarations read the same from PTX as from the cubin that ptxas makes of it") {
    for (unsigned seed = 0; seed < 60; ++seed) {
        const std::string text = Generator{seed}.module();
        CAPTURE(seed);
        expect_agreement(image_of(text), "sm_90");
    }
}

TEST_CASE("the PTX of other compilers reads the same as its cubin") {
    int judged = 0;
    for (const auto& file : std::filesystem::directory_iterator{CULOAD_SAMPLES}) {
        if (file.path().extension() != ".ptx") continue;
        CAPTURE(file.path());
        const Image ptx = Image::from_file(file.path());
        const Report report = check(ptx, {.arch = "sm_90a", .driver = Version{13, 0}});
        // Some are newer than an old toolkit, and a link with the device runtime brings in symbols of its own.
        if (!report.complete || !ptx.undefined().empty()) continue;
        expect_agreement(ptx, "sm_90a");
        ++judged;
    }
    CHECK(judged >= 10);
}

TEST_CASE("a kernel's needs are found through the functions that it calls") {
    const Image launches = built_image("launches.fatbin");
    CHECK(launches.kernel("last_shared").dynamic_shared);
    CHECK(!launches.kernel("meet").dynamic_shared);
    CHECK(launches.kernel("meet").grid_sync);
    CHECK(!launches.kernel("last_shared").grid_sync);
    CHECK(launches.kernel("bounded").max_block == Dim{64});
    CHECK(Image::from_file(CULOAD_SAMPLES "/numba_coop.ptx").kernel("coop").grid_sync);
    CHECK(Image::from_file(CULOAD_SAMPLES "/triton_add.ptx").kernel("add").required_block == Dim{128});

    std::string chain =
        ".extern .shared .b8 tile[]; .func f0() { .reg .b32 r; ld.shared.u32 r, [tile]; ret; } .entry tiles() { ret; }";
    for (int i = 1; i <= 12; ++i) chain += fmt::format(".func f{}() {{ call f{}; ret; }}", i, i - 1);
    const Image deep = image_of(ptx_module(chain, "call f12;"));
    CHECK(deep.kernel("run").dynamic_shared);
    CHECK(!deep.kernel("tiles").dynamic_shared);
    CHECK(!build(deep, "sm_90").kernel("tiles").dynamic_shared);
}
