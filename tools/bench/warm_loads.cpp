#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "measure.hpp"

namespace bench {
namespace {

double in_new_process(const Settings& settings, std::string_view environment, std::string_view how,
                      const std::string& path) {
    const std::string command =
        fmt::format("env -u CUDA_CACHE_DISABLE CUDA_CACHE_PATH='{}/driver' {} '{}' --load-once {} '{}'",
                    settings.scratch, environment, std::filesystem::canonical("/proc/self/exe").string(), how, path);
    std::FILE* const pipe = ::popen(command.c_str(), "r");  // NOLINT(cert-env33-c)
    if (pipe == nullptr) throw std::runtime_error{"cannot run " + command};
    std::array<char, 64> reply{};
    const bool answered = std::fgets(reply.data(), reply.size(), pipe) != nullptr;
    if (::pclose(pipe) != 0 || !answered) throw std::runtime_error{"failed: " + command};
    return std::stod(reply.data());
}

void finished_cubin(const std::string& name) {
    const cuload::Image cubin = cuload::build({workload(name + ".ptx")});
    const auto raw = [&] {
        CUmodule module = nullptr;
        const double time = seconds([&] { module = load_raw(cubin.bytes().data()); });
        check(cuModuleUnload(module));
        return time;
    };
    const auto ours = [&](const std::function<cuload::Image()>& image) {
        std::optional<cuload::Module> module;
        return seconds([&] { module = cuload::Module::load(image()); });
    };
    const cuload::Image plain = cuload::Image::from_bytes(cubin.bytes());
    compare("The finished cubin of " + name, 201, Report::times_the_cost,
            {{"cuModuleLoadDataEx", raw},
             {"from an Image", [&] { return ours([&] { return cuload::Image{plain}; }); }},
             {"from bytes, copied and validated",
              [&] { return ours([&] { return cuload::Image::from_bytes(cubin.bytes()); }); }}});
}

}  // namespace

/// Both sides start from a path, with the context made and one module loaded, as in a program under way.
void load_once(const std::string& how, const std::string& path) {
    start_context();
    load_raw(read_file(workload("small.ptx")).c_str());
    std::optional<cuload::Module> module;
    const auto job = [&] {
        if (how == "raw") {
            load_raw(read_file(path).c_str());
        } else {
            module = cuload::Module::load(path);
        }
    };
    fmt::print("{}\n", seconds(job));
}

void warm_loads(const Settings& settings) {
    const std::string path = workload("many.ptx");
    const std::vector<Contender> contenders{
        {"read, cuModuleLoadDataEx, driver's cache", [&] { return in_new_process(settings, "", "raw", path); }},
        {"default", [&] { return in_new_process(settings, "", "cuload", path); }},
        {"no toolkit", [&] { return in_new_process(settings, "CULOAD_TOOLKIT=none", "cuload", path); }},
    };
    for (const Contender& contender : contenders) contender.run();
    compare("Warm load of many, in a new process", 2 * settings.rounds + 1, Report::times_faster, contenders);
    for (const char* const name : {"many", "small"}) finished_cubin(name);
}

}  // namespace bench
