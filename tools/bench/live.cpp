// What cuload::live adds to a launch of the program's own. The benchmark links it, so the runtime's own call is the
// one that the linker has renamed.
#include <cuda_runtime_api.h>
#include <cuload/live.h>
#include <fmt/core.h>

#include <filesystem>
#include <thread>

#include "measure.hpp"

extern const void* const mark_kernel;
// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
extern "C" cudaError_t __real_cudaLaunchKernel(const void*, dim3, dim3, void**, std::size_t, cudaStream_t);

namespace bench {
namespace {

void compare_launches(std::string_view job) {
    const auto timed = [](auto launch) {
        return [launch] {
            constexpr int calls = 200;
            void* out = nullptr;
            void* arguments = static_cast<void*>(&out);
            return seconds([&] {
                       for (int i = 0; i < calls; ++i) {
                           if (launch(mark_kernel, 1, 1, &arguments, 0, nullptr) != cudaSuccess)
                               throw std::runtime_error{"a launch failed"};
                       }
                       check(cuCtxSynchronize());
                   }) /
                   calls;
        };
    };
    compare(job, 301, Report::times_the_cost,
            {{"cudaLaunchKernel", timed(__real_cudaLaunchKernel)}, {"through cuload::live", timed(cudaLaunchKernel)}});
}

}  // namespace

std::optional<double> edit_once(std::string_view job, const std::string& path) {
    if (job != "live") return std::nullopt;
    std::string source = read_file(path);
    const auto save = [&] {
        const std::size_t digit = source.find("= 1") + 2;
        source = fmt::format("{}1{}", source.substr(0, digit), source.substr(digit));
        write_file(path, source);
        for (int tries = 0; !cuload_live_poll(); ++tries) {
            if (tries == 60'000) throw std::runtime_error{"the save was not reloaded"};
            std::this_thread::sleep_for(std::chrono::milliseconds{1});
        }
    };
    compare_launches("A launch of unchanged code, with CULOAD_LIVE");
    save();
    compare_launches("A launch of reloaded code");
    return seconds(save);
}

void live(const Settings& settings) {
    namespace fs = std::filesystem;
    compare_launches("A launch without CULOAD_LIVE");
    const std::string path = settings.scratch + "/edited.cu";
    write_file(path, read_file(workload("edited.cu")));
    // A source that is newer than the program would be refused.
    const fs::file_time_type built = fs::last_write_time("/proc/self/exe");
    for (const std::string& each : {path, std::string{"/proc/self/exe"}}) fs::last_write_time(each, built);
    write_file(settings.scratch + "/compile_commands.json",
               R"([{"file": "edited.cu", "command": "nvcc -c edited.cu"}])");
    print_times(
        "From a save to new code",
        {in_new_process(settings, DriverCache::off, fmt::format("CULOAD_LIVE='{}'", settings.scratch), "live", path)});
}

}  // namespace bench
