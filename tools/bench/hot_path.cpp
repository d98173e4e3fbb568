#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <array>

#include "measure.hpp"

namespace bench {
namespace {

constexpr int rounds = 301;
constexpr int calls_per_round = 200;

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
    HotPath() { check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING)); }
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

    void copies() {
        const auto one = constants_.slice(0, 1);
        const auto address = reinterpret_cast<CUdeviceptr>(one.address());
        std::array<Constant, 1> value{};
        const auto write = [&](CUstream stream) {
            check(cuMemcpyHtoDAsync(address, value.data(), sizeof value, stream));
        };
        against(
            "A write of 16 bytes, until on the device", nullptr,
            [&] {
                write(nullptr);
                check(cuStreamSynchronize(nullptr));
            },
            [&] { one.write(value); });
        against(
            "A queued write of 16 bytes", stream_, [&] { write(stream_); }, [&] { one.write_async(value, stream_); });
        against(
            "A read of 16 bytes", nullptr, [&] { check(cuMemcpyDtoH(value.data(), address, sizeof value)); },
            [&] { one.read_into(value); });
    }

    void batch(std::string_view job, std::size_t stride) {
        constexpr std::size_t count = 32;
        std::vector<cuload::Global<Constant[]>> targets;
        targets.reserve(count);
        for (std::size_t i = 0; i < count; ++i) targets.push_back(constants_.slice(i * stride, 1));
        const std::array<Constant, 1> value{};
        Constant* const base = constants_.address();

        // cudaMemcpyToSymbol is this call after a lookup, and cannot itself reach a loaded module.
        const auto each = [&] {
            for (std::size_t i = 0; i < count; ++i)
                cudaMemcpy(base + i * stride, value.data(), sizeof value, cudaMemcpyHostToDevice);
            check(cuStreamSynchronize(nullptr));
        };
        cuload::Batch batch;
        const auto together = [&] {
            for (const auto& target : targets) batch.set(target, value);
            batch.submit(stream_);
            check(cuStreamSynchronize(stream_));
        };
        compare(job, rounds, Report::times_faster,
                {{"cudaMemcpy each", repeated(each, 10)}, {"Batch", repeated(together, 10)}});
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
    cuload::Global<Constant[]> constants_ = module_.global<Constant[]>("constants");
    CUcontext context_ = module_.context();
    CUstream stream_ = nullptr;
};

}  // namespace

void hot_path(const Settings& /*settings*/) {
    HotPath path;
    path.launches();
    path.copies();
    path.batch("32 adjacent constants of 16 bytes, until on the device", 1);
    path.batch("32 scattered constants of 16 bytes, until on the device", 2);
}

}  // namespace bench
