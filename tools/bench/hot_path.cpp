#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cuload/program.hpp>

#include "measure.hpp"

extern const void* const runtime_symbols[64];

namespace bench {
namespace {

constexpr int rounds = 301;
constexpr int calls_per_round = 200;

constexpr std::string_view kept_source = R"(constexpr unsigned cells = 1 << 23;
__device__ unsigned calls, table[4096];
__device__ float before[cells], after[cells];
__global__ void count() { ++calls; }
__global__ void gather() {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned x = i;
    for (int step = 0; step < 32; ++step) x = x * 5 + table[(x + step) % 4096];
    after[i] = x;
}
__global__ void diffuse() {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    after[i] = (before[(i - 1) % cells] + before[i] + before[(i + 1) % cells]) / 3;
})";

struct Constant {
    float values[4];
};

/// What a careful caller of the raw driver checks to give cuload's guarantees: that the context is the right
/// one and still alive and, with a stream, whether it is being captured.
void same_checks(CUcontext context, CUstream stream) {
    CUcontext current = nullptr;
    unsigned long long id = 0;
    check(cuCtxGetCurrent(&current));
    check(cuCtxGetId(context, &id));
    CUstreamCaptureStatus status{};
    if (stream != nullptr) check(cuStreamIsCapturing(stream, &status));
}

class HotPath {
public:
    HotPath() {
        check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
        const cuload::Image& image = module_.image();
        for (const cuload::Variable& variable : image.variables()) {
            if (variable.space == cuload::Space::constant)
                constants_.push_back(module_.global<Constant>(variable.symbol));
        }
        std::ranges::sort(constants_, {}, &cuload::Global<Constant>::address);
    }
    HotPath(const HotPath&) = delete;
    HotPath& operator=(const HotPath&) = delete;
    ~HotPath() { cuStreamDestroy(stream_); }

    void launches() {
        const auto touch = module_.kernel<void(float*, int)>("touch");
        CUfunction function = touch.native();
        float* out = nullptr;
        int index = -1;
        std::array<void*, 2> arguments{static_cast<void*>(&out), &index};
        against(
            "A launch", stream_,
            [&] { check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream_, arguments.data(), nullptr)); },
            [&] { touch({.stream = stream_}, out, index); });
    }

    /// After a reload, a plugin's code reaches its variables through pointers.
    void reloaded(const Settings& settings) {
        const std::string path = settings.scratch + "/kept.cu";
        write_file(path, kept_source);
        const cuload::Module whole = cuload::Module::load(path);
        cuload::Plugin plugin{path, {.watch = false}};
        if (!plugin.reload().ok()) throw std::runtime_error{"the plugin did not reload"};

        const auto count = plugin.kernel<void()>("count");
        CUfunction function = count.native();
        against(
            "A launch of a plugin's kernel", stream_,
            [&] { check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream_, nullptr, nullptr)); },
            [&] { count({.stream = stream_}); });
        const cuload::Launch launch{.grid = 1 << 15, .block = 256, .stream = stream_};
        for (const char* const name : {"gather", "diffuse"}) {
            const auto built = whole.kernel<void()>(name);
            const auto kept = plugin.kernel<void()>(name);
            compare(fmt::format("A run of {}, which works on variables", name), rounds, Report::times_the_cost,
                    {{"its whole build", repeated([&] { built(launch); }, 10)},
                     {"a plugin after a reload", repeated([&] { kept(launch); }, 10)}});
        }
    }

    void copies() {
        const cuload::Global<Constant>& one = constants_.front();
        const auto address = reinterpret_cast<CUdeviceptr>(one.address());
        Constant value{};
        const auto write = [&](CUstream stream) { check(cuMemcpyHtoDAsync(address, &value, sizeof value, stream)); };
        const auto write_and_wait = [&] {
            write(nullptr);
            check(cuStreamSynchronize(nullptr));
        };
        against("A write of 16 bytes, until on the device", nullptr, write_and_wait, [&] { one.write(value); });
        against(
            "A queued write of 16 bytes", stream_, [&] { write(stream_); }, [&] { one.write_async(value, stream_); });
        against(
            "A read of 16 bytes", nullptr, [&] { check(cuMemcpyDtoH(&value, address, sizeof value)); },
            [&] { value = one.read(); });
    }

    void by_name() {
        Constant value{};
        const auto theirs = [&] {
            check(static_cast<CUresult>(cudaMemcpyToSymbol(runtime_symbols[0], &value, sizeof value)));
        };
        const auto ours = [&] { cuload::this_program().write("a0", &value, sizeof value); };
        compare("A write of 16 bytes to the program's own constant", rounds, Report::times_the_cost,
                {{"cudaMemcpyToSymbol", repeated(theirs)}, {"this_program().write, by name", repeated(ours)}});
        count_allocations(ours);
        compare("A read of it", rounds, Report::times_the_cost,
                {{"cudaMemcpyFromSymbol", repeated([&] {
                      check(static_cast<CUresult>(cudaMemcpyFromSymbol(&value, runtime_symbols[0], sizeof value)));
                  })},
                 {"this_program().read, by name",
                  repeated([&] { cuload::this_program().read("a0", &value, sizeof value); })}});
    }

    void batch(std::string_view job, std::size_t stride) {
        constexpr std::size_t count = 32;
        const Constant value{};
        const auto each = [&] {
            for (std::size_t i = 0; i < count; ++i) {
                if (cudaMemcpyToSymbol(runtime_symbols[i * stride], &value, sizeof value) != cudaSuccess)
                    check(CUDA_ERROR_UNKNOWN);
            }
            check(cuStreamSynchronize(nullptr));
        };
        cuload::Batch batch;
        const auto together = [&] {
            for (std::size_t i = 0; i < count; ++i) batch.set(constants_[i * stride], value);
            batch.submit(stream_);
            check(cuStreamSynchronize(stream_));
        };
        compare(job, rounds, Report::times_faster,
                {{"cudaMemcpyToSymbol each", repeated(each, 10)}, {"Batch", repeated(together, 10)}});
        count_allocations(together);
    }

private:
    template <class Job>
    std::function<double()> repeated(Job job, int calls = calls_per_round) {
        return [=, this] {
            return seconds([&] {
                       for (int call = 0; call < calls; ++call) job();
                       check(cuStreamSynchronize(stream_));
                   }) /
                   calls;
        };
    }

    template <class Job>
    static void count_allocations(Job job) {
        const std::size_t before = allocations();
        for (int call = 0; call < 1000; ++call) job();
        fmt::print("  allocations in 1000 calls: {}\n", allocations() - before);
    }

    template <class Raw, class Ours>
    void against(std::string_view job, CUstream stream, Raw raw, Ours ours) {
        const auto guarded = [&] {
            same_checks(context_, stream);
            raw();
        };
        compare(job, rounds, Report::times_the_cost,
                {{"raw calls with the same guarantee", repeated(guarded)},
                 {"cuload", repeated(ours)},
                 {"the bare call", repeated(raw)}});
        count_allocations(ours);
    }

    cuload::Module module_ = cuload::Module::load(workload("small.ptx"));
    std::vector<cuload::Global<Constant>> constants_;
    CUcontext context_ = module_.context();
    CUstream stream_ = nullptr;
};

}  // namespace

void hot_path(const Settings& settings) {
    HotPath path;
    path.launches();
    path.reloaded(settings);
    path.copies();
    path.by_name();
    path.batch("32 adjacent constants of 16 bytes, until on the device", 1);
    path.batch("32 scattered constants of 16 bytes, until on the device", 2);
}

}  // namespace bench
