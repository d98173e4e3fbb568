// Runs cuload and its baselines in one process, interleaved, and prints the ratios. See docs/performance.md.
//
//     bench [--rounds N] [cold] [parallel] [warm] [demand] [hot] [reload] [read]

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

constexpr Group groups[] = {
    {"cold", cold_loads}, {"parallel", parallel_loads}, {"warm", warm_loads}, {"demand", on_demand},
    {"hot", hot_path},    {"reload", reloads},          {"read", reading}};

void run(std::vector<std::string> arguments) {
    if (arguments.size() == 3 && arguments[0] == "--once") {
        start_context();
        const std::optional<double> loaded = load_once(arguments[1], arguments[2]);
        return fmt::print("{}\n", loaded ? *loaded : launch_once(arguments[1], arguments[2]).value());
    }

    Settings settings{.scratch = std::filesystem::temp_directory_path() / fmt::format("cuload-bench-{}", ::getpid())};
    if (arguments.size() >= 2 && arguments[0] == "--rounds") {
        settings.rounds = std::max(std::stoi(arguments[1]), 1);
        arguments.erase(arguments.begin(), arguments.begin() + 2);
    }
    for (const std::string& name : arguments) {
        if (std::ranges::count(groups, name, &Group::name) == 0)
            throw std::runtime_error{
                "usage: bench [--rounds N] [cold] [parallel] [warm] [demand] [hot] [reload] [read]"};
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
        if (arguments.empty() || std::ranges::count(arguments, group.name) != 0) group.run(settings);
    }
    std::filesystem::remove_all(settings.scratch);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try { bench::run({argv + 1, argv + argc}); } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
