// Runs cuload and its baselines in one process, interleaved, and prints the ratios. See docs/performance.md.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "measure.hpp"

namespace bench {
namespace {

struct Group {
    std::string_view name;
    void (*run)(const Settings&);
};

void saves_to_many(const Settings& settings) { saves_to(settings, workload("many.cu")); }

constexpr Group groups[] = {{"cold", cold_loads},      {"parallel", parallel_loads},
                            {"warm", warm_loads},      {"start", first_launches},
                            {"demand", on_demand},     {"hot", hot_path},
                            {"reload", reloads},       {"save", saves},
                            {"source", saves_to_many}, {"live", live},
                            {"read", reading},         {"types", loads_with_types},
                            {"exec", whole_programs}};

constexpr const char* usage =
    "usage: bench [--rounds N] [--whole] "
    "[cold|parallel|warm|start|demand|hot|reload|save|source|live|read|types|exec|FILE.ptx|FILE.cu]... [-- PROGRAM...]";

void run(std::vector<std::string> arguments) {
    if (arguments.size() == 3 && arguments[0] == "--once") {
        start_context();
        for (const auto once : {load_once, load_source_once, launch_once, look_up_once, edit_once}) {
            if (const std::optional<double> time = once(arguments[1], arguments[2])) return fmt::print("{}\n", *time);
        }
        throw std::runtime_error{usage};
    }

    const auto dashes = std::ranges::find(arguments, "--");
    const std::vector<std::string> program{dashes + (dashes == arguments.end() ? 0 : 1), arguments.end()};
    arguments.erase(dashes, arguments.end());

    Settings settings{.scratch = std::filesystem::temp_directory_path() / fmt::format("cuload-bench-{}", ::getpid())};
    if (arguments.size() >= 2 && arguments[0] == "--rounds") {
        settings.rounds = std::max(std::stoi(arguments[1]), 1);
        arguments.erase(arguments.begin(), arguments.begin() + 2);
    }
    settings.whole = std::erase(arguments, "--whole") != 0;
    for (const std::string& name : arguments) {
        if (std::ranges::count(groups, name, &Group::name) == 0 && !name.ends_with(".ptx") && !name.ends_with(".cu"))
            throw std::runtime_error{usage};
    }

    // Cold means cold: the driver's cache is off, and ours starts empty.
    ::setenv("CUDA_CACHE_DISABLE", "1", 1);
    ::setenv("CULOAD_CACHE_DIR", (settings.scratch + "/cuload").c_str(), 1);
    std::filesystem::create_directories(settings.scratch);
    const cuload::SystemInfo system = cuload::system_info();
    if (system.driver_error) throw cuload::Error{*system.driver_error};
    fmt::print("{}, CUDA {} driver, toolkit {}\n", system.devices.front().name,
               system.driver.value_or(cuload::Version{}).str(), system.toolkit ? system.toolkit->str() : "none");

    start_context();
    for (const Group& group : groups) {
        if ((arguments.empty() && program.empty()) || std::ranges::count(arguments, group.name) != 0)
            group.run(settings);
    }
    for (const std::string& file : arguments) {
        if (file.ends_with(".ptx")) first_kernel_of(settings, file);
        if (file.ends_with(".cu")) saves_to(settings, file);
    }
    if (!program.empty()) whole_program(settings, program);
    std::filesystem::remove_all(settings.scratch);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try { bench::run({argv + 1, argv + argc}); } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
