#include "measure.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>

namespace bench {
namespace {

std::pair<double, double> spread(std::vector<double> values) {
    std::ranges::sort(values);
    const std::size_t cut = values.size() / 10;
    return {values[cut], values[values.size() - 1 - cut]};
}

}  // namespace

double seconds(const std::function<void()>& job) {
    const auto start = std::chrono::steady_clock::now();
    job();
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

std::string describe(double seconds) {
    for (const std::string_view unit : {"s", "ms", "us"}) {
        if (seconds >= 1) return fmt::format("{:.3g} {}", seconds, unit);
        seconds *= 1000;
    }
    return fmt::format("{:.3g} ns", seconds);
}

void compare(std::string_view job, int rounds, Report report, const std::vector<Contender>& contenders) {
    std::vector<std::vector<double>> times(contenders.size());
    for (int round = 0; round < rounds; ++round) {
        // Each round starts with another contender, so that none always follows the same one.
        for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
            const std::size_t i = (turn + static_cast<std::size_t>(round)) % contenders.size();
            times[i].push_back(contenders[i].run());
        }
    }

    fmt::print("{} ({} rounds)\n  {:<44} {:>9}\n", job, rounds, contenders[0].name, describe(median(times[0])));
    for (std::size_t i = 1; i < contenders.size(); ++i) {
        std::vector<double> ratios(times[i].size());
        std::ranges::transform(times[0], times[i], ratios.begin(), [&](double base, double ours) {
            return report == Report::times_faster ? base / ours : ours / base;
        });
        const auto [low, high] = spread(ratios);
        fmt::print("  {:<44} {:>9}  {:.3f}x {} ({:.3f} to {:.3f})\n", contenders[i].name, describe(median(times[i])),
                   median(ratios), report == Report::times_faster ? "faster" : "the time", low, high);
    }
    std::fflush(stdout);
}

void print_times(std::string_view job, std::vector<double> times) {
    const auto [low, high] = spread(times);
    fmt::print("{:<46} {:>9}  ({} to {})\n", job, describe(median(std::move(times))), describe(low), describe(high));
}

void check(CUresult result) {
    if (result != CUDA_SUCCESS)
        throw std::runtime_error{fmt::format("the driver returned {}", static_cast<int>(result))};
}

CUcontext start_context() {
    CUcontext context = nullptr;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    return context;
}

CUmodule load_raw(const void* image) {
    CUmodule module = nullptr;
    check(cuModuleLoadDataEx(&module, image, 0, nullptr, nullptr));
    return module;
}

double in_new_process(const Settings& settings, DriverCache cache, std::string_view environment, std::string_view job,
                      const std::string& path) {
    const std::string command =
        fmt::format("env CUDA_CACHE_DISABLE={} CUDA_CACHE_PATH='{}/driver' {} '{}' --once {} '{}'",
                    cache == DriverCache::on ? 0 : 1, settings.scratch, environment,
                    std::filesystem::canonical("/proc/self/exe").string(), job, path);
    std::FILE* const pipe = ::popen(command.c_str(), "r");  // NOLINT(cert-env33-c)
    if (pipe == nullptr) throw std::runtime_error{"cannot run " + command};
    std::string last;
    for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), pipe) != nullptr; last = line.data())
        fmt::print("{}", last);
    if (::pclose(pipe) != 0 || last.empty()) throw std::runtime_error{"failed: " + command};
    return std::stod(last);
}

void compare_code(std::string_view name, const cuload::Module& ours, CUmodule reference) {
    const auto usage = [](CUfunction function) {
        std::pair<int, int> used;
        check(cuFuncGetAttribute(&used.first, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
        check(cuFuncGetAttribute(&used.second, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function));
        return used;
    };
    const std::vector<cuload::KernelInfo>& kernels = ours.image().kernels();
    const auto same = std::ranges::count_if(kernels, [&](const cuload::KernelInfo& kernel) {
        CUfunction theirs = nullptr;
        check(cuModuleGetFunction(&theirs, reference, kernel.symbol.c_str()));
        return usage(ours.any_kernel(kernel.symbol).native()) == usage(theirs);
    });
    fmt::print("  {}: the driver's registers and stack in {} of {} kernels\n", name, same, kernels.size());
    for (const std::string& warning : ours.warnings()) fmt::print("  warning: {}\n", warning);
}

std::string cub_kernel(int edit) {
    return fmt::format(R"(#include <cub/block/block_reduce.cuh>
extern "C" __global__ void sum(float* out) {{
    __shared__ cub::BlockReduce<float, 128>::TempStorage storage;
    out[0] = cub::BlockReduce<float, 128>{{storage}}.Sum(out[threadIdx.x] + {});
}})",
                       edit);
}

std::string with_one_edit(std::string ptx) {
    static int edits = ::getpid() % 1000 * 32;
    const std::size_t constant = ptx.find("0f3F", ptx.find(".entry k64("));
    return ptx.replace(constant + 6, 4, fmt::format("{:04X}", ++edits));
}

double time_reload(cuload::Plugin& plugin, const std::function<void()>& save) {
    std::optional<cuload::ReloadEvent> event;
    const double time = seconds([&] {
        for (save(); !event; event = plugin.poll()) std::this_thread::sleep_for(std::chrono::microseconds{100});
    });
    if (!event.value().ok()) throw std::runtime_error{event->message()};
    return time;
}

std::string workload(const std::string& name) {
    const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() / "../../kernels" / name;
    if (!std::filesystem::exists(path)) throw std::runtime_error{name + " is not built: run ninja -C build workloads"};
    return path;
}

std::string read_file(const std::string& path) {
    std::string text(std::filesystem::file_size(path), '\0');
    std::ifstream{path, std::ios::binary}.read(text.data(), std::ssize(text));
    return text;
}

void write_file(const std::string& path, std::string_view text) { std::ofstream{path, std::ios::binary} << text; }

cuload::Image image_of(std::string_view text) {
    return cuload::Image::from_bytes(std::as_bytes(std::span{text}), "workload");
}

}  // namespace bench
