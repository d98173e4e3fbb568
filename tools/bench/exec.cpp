// Whole programs, with and without `cuload exec`. Each must print the same both ways.
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "measure.hpp"

namespace bench {
namespace {

using Command = std::vector<std::string>;

/// One way of running a program, with a driver's cache of its own.
class Way {
public:
    Way(const std::string& folder, Command launcher, const Command& program) : folder_{folder} {
        // The shell only redirects, and takes every word as an argument.
        command_ = {"sh", "-c",
                    R"(export CUDA_CACHE_DISABLE=0 CUDA_CACHE_PATH="$0/cache"; exec "$@" > "$0/out" 2> "$0/log")",
                    folder};
        command_.insert(command_.end(), launcher.begin(), launcher.end());
        command_.insert(command_.end(), program.begin(), program.end());
        std::filesystem::create_directories(folder);
    }

    double warm() {
        std::vector<char*> words;
        for (std::string& each : command_) words.push_back(each.data());
        words.push_back(nullptr);
        return seconds([&] {
            pid_t child = 0;
            int status = 0;
            if (::posix_spawnp(&child, "sh", nullptr, nullptr, words.data(), environ) != 0 ||
                ::waitpid(child, &status, 0) != child || status != 0)
                throw std::runtime_error{"the program failed: " + read_file(folder_ + "/log")};
        });
    }

    double cold() {
        std::filesystem::remove_all(folder_ + "/cache");
        return colds.emplace_back(warm());
    }

    std::string output() const { return read_file(folder_ + "/out"); }

    std::vector<double> colds;

private:
    std::string folder_;
    Command command_;
};

void compare_runs(const Settings& settings, const std::string& name, const Command& program) {
    constexpr int warm_rounds = 15;
    Way plain{settings.scratch + "/plain", {}, program};
    Way helped{settings.scratch + "/helped", {workload("../tools/cli/cuload"), "exec", "--"}, program};
    compare(name + ", cold", settings.rounds, Report::times_faster,
            {{"by itself", [&] { return plain.cold(); }}, {"cuload exec", [&] { return helped.cold(); }}});
    std::vector<double> warms;
    compare(name + ", warm", warm_rounds, Report::times_the_cost,
            {{"by itself", [&] { return warms.emplace_back(plain.warm()); }},
             {"cuload exec", [&] { return helped.warm(); }}});
    if (plain.output() != helped.output()) throw std::runtime_error{name + " prints something else under cuload exec"};
    fmt::print("  the cold wait beyond a warm run by itself: {} against {}\n",
               describe(std::max(median(helped.colds) - median(warms), 0.0)),
               describe(std::max(median(plain.colds) - median(warms), 0.0)));
}

}  // namespace

void whole_programs(const Settings& settings) {
    compare_runs(settings, "A CUB sort from PTX", {workload("cub_from_ptx")});
    compare_runs(settings, "All of 128 kernels from PTX", {workload("every_kernel")});
    compare_runs(settings, "A CUB sort from a cubin", {workload("cub_from_cubin")});
}

void whole_program(const Settings& settings, const std::vector<std::string>& command) {
    compare_runs(settings, command.front(), command);
}

}  // namespace bench
