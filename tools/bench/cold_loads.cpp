#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>

#include "measure.hpp"

namespace bench {
namespace {

using cuload::LoadOptions;
using cuload::Module;

const LoadOptions no_toolkit{.jit = {.backend = cuload::Backend::driver}};

/// The timed part runs from text in memory to a loaded module, as the baseline's does.
double load(const std::string& ptx, const LoadOptions& options, std::optional<Module>& loaded) {
    loaded.reset();
    return seconds([&] { loaded = Module::load(image_of(ptx), options); });
}

void compare_kernel_times(const Module& whole, const Module& pieces) {
    constexpr int count = 1 << 22;
    const cuload::Buffer<float> data{std::size_t{8} * count};
    data.fill(0.5F);
    const auto time = [&](const Module& module) {
        const auto kernel = module.kernel<void(float*, int)>("k5");
        data.fill(0.5F);
        return seconds([&] {
            kernel({.grid = count / 256, .block = 256}, data, count);
            check(cuCtxSynchronize());
        });
    };
    compare("One kernel of many, over 4M elements", 51, Report::times_the_cost,
            {{"compiled whole", [&] { return time(whole); }}, {"compiled per kernel", [&] { return time(pieces); }}});
}

void cold_load(const std::string& name, int rounds) {
    const std::string ptx = read_file(workload(name + ".ptx"));
    CUmodule reference = nullptr;
    std::map<std::string, std::optional<Module>> loaded;
    const auto contender = [&](const std::string& label, const LoadOptions& options) {
        return Contender{label, [&, label, options] {
                             cuload::clear_cache();
                             return load(ptx, options, loaded[label]);
                         }};
    };

    std::vector<Contender> contenders{
        {"cuModuleLoadDataEx",
         [&] {
             if (reference != nullptr) check(cuModuleUnload(reference));
             return seconds([&] { reference = load_raw(ptx.c_str()); });
         }},
        contender("default", {}),
        contender("no toolkit", no_toolkit),
        contender("per kernel", {.per_kernel = true}),
    };
    if (name == "many") {
        contenders.push_back(contender("one kernel", {.kernels = {"k64"}}));
        contenders.push_back({"per kernel, after an edit to one", [&] {
                                  load(ptx, {.per_kernel = true}, loaded["edited"]);
                                  return load(with_one_edit(ptx), {.per_kernel = true}, loaded["edited"]);
                              }});
    }
    compare("Cold load of " + name, rounds, Report::times_faster, contenders);
    for (const auto& [label, module] : loaded) compare_code(label, module.value(), reference);
    if (name == "many") compare_kernel_times(loaded["default"].value(), loaded["per kernel"].value());
    check(cuModuleUnload(reference));
}

/// The longest that a launch and its wait took on another thread while `job` ran.
double worst_launch_during(const std::function<void()>& job) {
    const Module small = Module::load(workload("small.ptx"));
    const auto touch = small.kernel<void(float*, int)>("touch");
    touch({}, nullptr, -1);
    cuload::clear_cache();

    double worst = 0;
    std::jthread launcher{[&](const std::stop_token& stop) {
        start_context();
        while (!stop.stop_requested()) {
            worst = std::max(worst, seconds([&] {
                                 touch({.stream = CU_STREAM_PER_THREAD}, nullptr, -1);
                                 check(cuStreamSynchronize(CU_STREAM_PER_THREAD));
                             }));
            std::this_thread::sleep_for(std::chrono::microseconds{200});
        }
    }};
    job();
    launcher = {};
    return worst;
}

}  // namespace

void cold_loads(const Settings& settings) {
    for (const char* const name : {"many", "cub"}) cold_load(name, settings.rounds);
}

void parallel_loads(const Settings& settings) {
    const std::string cub = read_file(workload("cub.ptx"));
    const auto stall = [&](const LoadOptions& options) {
        std::optional<Module> loaded;
        return worst_launch_during([&] { load(cub, options, loaded); });
    };
    compare("Another thread's worst launch during a cold load of cub", settings.rounds, Report::times_faster,
            {{"cuModuleLoadDataEx",
              [&] { return worst_launch_during([&] { check(cuModuleUnload(load_raw(cub.c_str()))); }); }},
             {"default", [&] { return stall({}); }},
             {"no toolkit", [&] { return stall(no_toolkit); }}});

    std::vector<std::string> texts(16, read_file(workload("few.ptx")));
    for (std::size_t i = 0; i < texts.size(); ++i) texts[i] += fmt::format(".global .u32 which = {};\n", i);
    const auto raw = [&] {
        std::vector<CUmodule> modules(texts.size());
        const double time = seconds([&] {
            std::vector<std::jthread> threads;
            threads.reserve(texts.size());
            for (std::size_t i = 0; i < texts.size(); ++i) {
                threads.emplace_back([&, i] {
                    start_context();
                    modules[i] = load_raw(texts[i].c_str());
                });
            }
        });
        for (CUmodule module : modules) check(cuModuleUnload(module));
        return time;
    };
    const auto ours = [&](const LoadOptions& options) {
        cuload::clear_cache();
        std::vector<Module> modules;
        return seconds([&] {
            std::vector<cuload::Image> images;
            std::ranges::transform(texts, std::back_inserter(images), image_of);
            modules = Module::load_all(images, options);
        });
    };
    compare("16 modules of 8 kernels at once", settings.rounds, Report::times_faster,
            {{"cuModuleLoadDataEx on 16 threads", raw},
             {"load_all", [&] { return ours({}); }},
             {"load_all, no toolkit", [&] { return ours(no_toolkit); }}});
}

}  // namespace bench
