#include <fmt/core.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <thread>

#include "measure.hpp"

namespace bench {

namespace {

using cuload::Compiler;

/// `edited` gives another text for each number.
void cost_of_types(const Settings& settings, std::string_view job, const std::function<std::string(int)>& edited) {
    static int edits = 0;
    const auto plugin_of = [&](const std::string& path, bool types) {
        write_file(path, edited(++edits));
        return cuload::Plugin{path, {.load = {.compile = {.compiler = Compiler::nvrtc, .types = types}}}};
    };
    const std::string plain_path = fmt::format("{}/plain{}.cu", settings.scratch, edits);
    const std::string typed_path = fmt::format("{}/typed{}.cu", settings.scratch, edits);
    cuload::Plugin plain = plugin_of(plain_path, false);
    cuload::Plugin typed = plugin_of(typed_path, true);
    const auto save = [&](cuload::Plugin& plugin, const std::string& path) {
        return time_reload(plugin, [&] { write_file(path, edited(++edits)); });
    };
    // The first save precompiles the headers.
    save(plain, plain_path);
    save(typed, typed_path);
    compare(fmt::format("From a save to new code under NVRTC, {}", job), 2 * settings.rounds + 1,
            Report::times_the_cost,
            {{"without types", [&] { return save(plain, plain_path); }},
             {"with types", [&] { return save(typed, typed_path); }}});
}

void against_bare_nvcc(const Settings& settings, std::string_view job, const std::function<std::string(int)>& edited) {
    static int edits = 0;
    const auto file = [&](std::string_view stem) {
        std::string path = fmt::format("{}/{}{}.cu", settings.scratch, stem, ++edits);
        write_file(path, edited(edits));
        return path;
    };
    const cuload::SystemInfo system = cuload::system_info();
    const auto bare = [&] {
        const std::string command = fmt::format(
            "'{0}' -std=c++17 -w -arch={2} -ptx '{3}' -o '{3}.ptx' && '{1}' -arch={2} '{3}.ptx' -o '{3}.cubin'",
            system.nvcc, system.ptxas, system.devices.front().arch.str(), file("bare"));
        return seconds([&] {
            if (std::system(command.c_str()) != 0) throw std::runtime_error{command};  // NOLINT(cert-env33-c)
        });
    };
    const std::string paths[] = {file("default"), file("nvrtc")};
    cuload::Plugin plugins[] = {cuload::Plugin{paths[0]},
                                cuload::Plugin{paths[1], {.load = {.compile = {.compiler = Compiler::nvrtc}}}}};
    const auto save = [&](int i) { return time_reload(plugins[i], [&] { write_file(paths[i], edited(++edits)); }); };
    save(1);  // precompiles the headers
    compare(fmt::format("From a save to new code, {}", job), 2 * settings.rounds + 1, Report::times_the_cost,
            {{"bare nvcc and ptxas", bare}, {"a plugin", [&] { return save(0); }}, {"a plugin under NVRTC", [&] {
                                                                                        return save(1);
                                                                                    }}});
}

/// Measures four kinds of edit.
void with_each_edit(const Settings& settings, decltype(cost_of_types)& measure) {
    const std::string coral = read_file(workload("coral.cu"));
    const auto with = [&](std::string_view old, int edit) {
        return std::string{coral}.insert(coral.find(old) + old.size(), std::to_string(edit));
    };
    measure(settings, "a function of coral.cu", [&](int edit) { return with("0.04", edit); });
    measure(settings, "a constant of coral.cu", [&](int edit) { return with("feed = 0.0545", edit); });
    measure(settings, "the body of the CUB kernel", cub_kernel);
    measure(settings, "a constant beside the CUB kernel",
            [](int edit) { return fmt::format("{}\nconstexpr int edit = {};", cub_kernel(0), edit); });
}

void kernel_with_cub(const Settings& settings) {
    const std::string path = settings.scratch + "/sum.cu";
    int edits = 0;
    const auto save = [&] { write_file(path, cub_kernel(++edits)); };
    save();
    cuload::Plugin plugin{path, {.load = {.compile = {.compiler = Compiler::nvrtc}, .on_demand = true}}};
    const cuload::AnyKernel sum = plugin.any_kernel("sum");
    const std::string other = settings.scratch + "/whole.cu";
    const auto whole = [&] {
        write_file(other, read_file(path) + fmt::format("// {}\n", ++edits));
        return seconds([&] { cuload::Module::load(other, {.compile = {.compiler = Compiler::nvrtc}}); });
    };
    time_reload(plugin, save);
    compare(
        "From a save to new code under NVRTC, a kernel that includes CUB", settings.rounds + 2, Report::times_faster,
        {{"a load, which compiles the headers too", whole}, {"a plugin", [&] { return time_reload(plugin, save); }}});
}

void idle_plugins(const Settings& settings) {
    constexpr int plugins = 100;
    constexpr int headers_each = 20;
    const std::string folder = settings.scratch + "/idle";
    std::filesystem::create_directory(folder);
    std::vector<cuload::Plugin> all;
    all.reserve(plugins);
    for (int plugin = 0; plugin < plugins; ++plugin) {
        std::string source = "__global__ void run() {}\n";
        for (int header = 0; header < headers_each; ++header) {
            write_file(fmt::format("{}/{}_{}.h", folder, plugin, header), "#pragma once\n");
            source += fmt::format("#include \"{}_{}.h\"\n", plugin, header);
        }
        write_file(fmt::format("{}/{}.cu", folder, plugin), source);
        all.emplace_back(fmt::format("{}/{}.cu", folder, plugin),
                         cuload::PluginOptions{.load = {.compile = {.compiler = Compiler::nvrtc}}});
    }
    const std::clock_t before = std::clock();
    const double waited = seconds([] { std::this_thread::sleep_for(std::chrono::seconds{5}); });
    fmt::print("{} idle plugins with {} headers take {:.2f}% of a core\n", plugins, plugins * headers_each,
               100.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / waited);
}

void small_module(const Settings& settings) {
    const std::string source = read_file(workload("small.cu"));
    const std::string path = settings.scratch + "/small.cu";
    write_file(path, source);
    cuload::Plugin plugin{path, {.load = {.compile = {.compiler = Compiler::nvrtc}}, .separate_copy = true}};
    const auto touch = plugin.kernel<void(float*, int)>("touch");
    const auto counter = plugin.global<unsigned>("counter");

    constexpr int polls = 1'000'000;
    std::vector<double> idle(21);
    for (double& time : idle) {
        time = seconds([&] {
                   for (int i = 0; i < polls; ++i) std::ignore = plugin.poll();
               }) /
               polls;
    }

    std::vector<double> swaps;
    std::vector<double> compiles;
    std::vector<double> overheads;
    for (int edit = 0; edit < 31; ++edit) {
        std::optional<cuload::ReloadEvent> event;
        double swap = 0;
        const double total = seconds([&] {
            write_file(path, source + fmt::format("__device__ int edit = {};\n", edit));
            while (!event) {
                std::this_thread::sleep_for(std::chrono::microseconds{100});
                swap = seconds([&] { event = plugin.poll(); });
            }
        });
        if (!event.value().ok()) throw std::runtime_error{event->message()};
        swaps.push_back(swap);
        compiles.push_back(event->compile_ms / 1000);
        overheads.push_back(total - compiles.back());
        touch({}, nullptr, -1);
        counter.read();
    }
    print_times("An idle poll()", idle);
    print_times("A swapping poll(), small module", swaps);
    print_times("Its compile under NVRTC", compiles);
    print_times("From save to new code, less the compile", overheads);
}

}  // namespace

void reloads(const Settings& settings) {
    small_module(settings);
    kernel_with_cub(settings);
    with_each_edit(settings, cost_of_types);
    idle_plugins(settings);
}

void saves(const Settings& settings) { with_each_edit(settings, against_bare_nvcc); }

}  // namespace bench
