// Code that is optimised from LTO-IR, against the compiler's own whole build.
#include "jit/source/optimiser.hpp"

#include "harness/harness.hpp"
#include "image/ptx/instruction.hpp"
#include "jit/source/compile.hpp"

namespace {

using namespace detail;
using Words = std::vector<std::string>;

constexpr std::string_view sums = R"(extern "C" __global__ void run(float* x) {
    x[0] = x[0] * x[1] + x[2];
    x[3] = x[4] / x[5];
    x[6] = sqrtf(x[7]);
})";

std::set<std::string> arithmetic_in(const Image& ptx) {
    const ptx::Graph& graph = ptx.data().graph();
    std::set<std::string> found;
    for (const ptx::Instruction& each : ptx::instructions_of(graph[graph.outline().by_name.at("run")].body)) {
        std::string name{each.opcode};
        for (const std::string_view modifier : each.modifiers) name += modifier;
        if (each.has(".f32") && each.opcode != "ld" && each.opcode != "st") found.insert(name);
    }
    return found;
}

CompiledSource compiled(const CompileOptions& options, bool late) {
    const LoadOptions load{.compile = options, .on_demand = true, .on_demand_source = late};
    return compile_source(sums, "sums.cu", {Goal::load, {Arch{90}, Version{13, 0}}, load}, true);
}

}  // namespace

TEST_CASE("a late kernel has the arithmetic of the whole build, under every floating-point option" *
          needs_late_kernels()) {
    const Words choices[] = {{},
                             {"--fmad=false"},
                             {"--ftz=true"},
                             {"-prec-div=false"},
                             {"--prec-sqrt=false"},
                             {"--use_fast_math"},
                             {"--ftz=false", "--use_fast_math"},
                             {"--use_fast_math", "--prec-div=true"}};
    for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
        for (const Words& options : choices) {
            CAPTURE(&options - choices);
            const CompiledSource late = compiled({.options = options, .compiler = compiler}, true);
            REQUIRE(late.optimiser != nullptr);
            const std::set<std::string> whole =
                arithmetic_in(compiled({.options = options, .compiler = compiler}, false).code);
            CHECK(whole.size() >= 3);
            CHECK(arithmetic_in(late.optimiser->optimise({"run"})) == whole);
        }
    }
}

TEST_CASE("options that only nvcc sees keep a source from being optimised late" * needs_late_kernels()) {
    const Setting flags{"NVCC_APPEND_FLAGS", "--use_fast_math"};
    const CompiledSource source = compiled({.compiler = Compiler::nvcc}, true);
    CHECK(any_has(source.code.warnings(), "nvcc takes options from the environment"));
    CHECK(arithmetic_in(source.code).contains("fma.rn.ftz.f32"));
}
