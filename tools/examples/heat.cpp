// An existing CUDA program takes up cuload. nvcc compiles kernels/examples/heat.cu into it as it stands. The program
// sets that file's constants by name, and then hot-reloads a separate copy of the same file.
#include <array>
#include <cuload/program.hpp>

#include "example.hpp"

std::vector<float> step_once(std::vector<float> cells);  // NOLINT(misc-use-internal-linkage): it is in heat.cu

namespace {

void expect(std::string_view what, const std::vector<float>& cells, const std::vector<float>& wanted) {
    std::printf("%-28s %g %g %g %g\n", std::string{what}.c_str(), cells[0], cells[1], cells[2], cells[3]);
    if (cells != wanted) throw std::runtime_error{"those are not the right values"};
}

void run(const std::vector<std::string>& /*arguments*/) {
    const float rate = 0.25F;
    const std::array edges{8.0F, 4.0F};

    // In place of cudaMemcpyToSymbol("cfg::rate", ...), or with a checked type.
    cuload::this_program().write("cfg::rate", &rate, sizeof rate);
    cuload::this_program().global<float[2]>("cfg::edges").write(edges);
    expect("launched with <<<>>>:", step_once({0, 0, 0, 0}), {2, 0, 0, 1});

    const ScratchFolder folder;
    std::string source = read_text(built_file("heat.cu"));
    cuload::Plugin plugin{folder.write("heat.cu", source), {.separate_copy = true}};
    plugin.write("cfg::rate", &rate, sizeof rate);
    plugin.global<float[2]>("cfg::edges").write(edges);
    const auto diffuse = plugin.kernel<void(float*)>("diffuse");
    const cuload::Buffer<float> cells{4};
    cells.fill(0);
    diffuse({.block = 4}, cells);
    expect("as a plugin:", cells.read(), {2, 0, 0, 1});

    constexpr std::string_view before = "loss = 0.0f";
    folder.write("heat.cu", source.replace(source.find(before), before.size(), "loss = 0.5f"));
    std::printf("%s\n", wait_for_event(plugin).message().c_str());
    cells.fill(0);
    diffuse({.block = 4}, cells);
    expect("after the edit:", cells.read(), {1.5F, -0.5F, -0.5F, 0.5F});
    std::printf("steps: %u in the program, %u in the plugin\n", cuload::this_program().global<unsigned>("steps").read(),
                plugin.global<unsigned>("steps").read());
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, run); }
