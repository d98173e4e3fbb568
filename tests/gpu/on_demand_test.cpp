#include <cuda_fp16.h>

#include <numeric>

#include "gpu/gpu.hpp"

namespace {

using Run = void(float*);

const LoadOptions by_driver{.jit = {.backend = Backend::driver}};
const LoadOptions on_demand{.jit = {.backend = Backend::driver}, .on_demand = true};

/// What each kernel of features.cu leaves, with its registers and stack.
std::vector<float> everything_from(const Module& module) {
    std::vector<float> all(64);
    std::iota(all.begin(), all.end(), 1.0F);
    const Buffer<float> data{64};
    const Buffer<float> texels{64};
    data.write(all);
    texels.write(all);
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {texels.data(), cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindFloat),
                           sizeof(float) * 64};
    const cudaTextureDesc sampling{};
    cudaTextureObject_t texture = 0;
    ok(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    module.global<cudaTextureObject_t>("texture").write(texture);

    for (const char* const name : {"managed", "count", "managed", "aligned", "sample", "allocate", "release", "recurse",
                                   "direct", "construct", "dispatch", "through_pointer", "compare", "direct"}) {
        module.global<float[]>("weights").slice(1, 1).write({static_cast<float>(all.size())});
        module.global<float[2]>("lookup").fill(static_cast<float>(all.size()));
        const auto kernel = module.kernel<Run>(name);
        kernel({.block = 64, .shared_bytes = 256}, data);
        for (const float value : data.read()) all.push_back(value);
        all.push_back(static_cast<float>(kernel.attributes().registers));
        all.push_back(static_cast<float>(kernel.attributes().local_bytes));
        all.push_back(static_cast<float>(++*module.global<int>("tally").address()));
    }
    ok(cudaDestroyTextureObject(texture));
    return all;
}

}  // namespace

GPU_TEST("kernels compiled on demand have the whole module's results, registers and stack") {
    const std::vector<float> reference = everything_from(Module::load(built("features.ptx"), by_driver));
    CHECK(everything_from(Module::load(built("features.ptx"), on_demand)) == reference);
    CHECK(everything_from(Module::load(built("features_lines.ptx"), {.on_demand = true})) == reference);
    CHECK(run_once(Module::load(built("names.ptx"), on_demand)) == 21);
    CHECK(run_once(Module::load(built("parent.ptx"), on_demand)) == 5);
    CHECK(run_once(Module::load(built("basic_fallback.fatbin"), on_demand)) == 1.75F);
    CHECK(run_once(Module::load(built("basic.cu"), {.on_demand = true})) == 1.75F);
}

GPU_TEST("kernels optimised on demand have the whole build's results, registers and stack") {
    for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
        LoadOptions options{.compile = {.compiler = compiler}};
        const std::vector<float> reference = everything_from(Module::load(built("features.cu"), options));
        options.on_demand_source = true;
        const Module late = Module::load(built("features.cu"), options);
        CHECK(late.image().format() == Format::lto);
        CHECK(everything_from(late) == reference);
    }
}

GPU_TEST("a kernel that is optimised on demand may read a variable by wider words than it was declared with") {
    const Folder folder;
    const Module module = Module::load(folder.write("a.cu", R"(static __device__ char flag;
static __device__ unsigned char bytes[8] = {0, 0, 128, 63};
__constant__ char odd; __constant__ float table[4] = {1, 2, 3, 4};
__global__ void run(float* out) {
    memcpy(out, bytes, 4);
    *out += ((float4*)table)->w + odd + flag++;
})"),
                                       {.on_demand_source = true});
    CHECK(run_once(module) == 5);
}

GPU_TEST("each floating-point option holds for a kernel that is optimised on demand") {
    const Folder folder;
    const std::string file = folder.write("a.cu", R"(__global__ void run(float* all) {
    float* const x = all + 4 * threadIdx.x;
    x[0] = x[0] * x[1] - x[2];
    x[1] = x[1] / x[2];
    x[2] = sqrtf(x[2]) + sinf(x[3]);
    x[3] = x[3] * 1e-42f;
})");
    const auto result_of = [&](const LoadOptions& options) {
        std::vector<float> inputs(1024);
        for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = 1 + static_cast<float>(i) / 977;
        const Buffer<float> data{inputs.size()};
        data.write(inputs);
        Module::load(file, options).kernel<Run>("run")({.block = 256}, data);
        return data.read();
    };
    const std::vector<float> plain = result_of({});
    CHECK(result_of({.on_demand_source = true}) == plain);
    for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
        for (const std::string option :
             {"--fmad=false", "--ftz=true", "--prec-div=false", "--prec-sqrt=false", "--use_fast_math"}) {
            CAPTURE(option);
            const CompileOptions compile{.options = {option}, .compiler = compiler};
            const std::vector<float> whole = result_of({.compile = compile});
            CHECK(whole != plain);
            CHECK(result_of({.compile = compile, .on_demand_source = true}) == whole);
        }
    }
}

GPU_TEST("a kernel that is loaded later sees a write that was still queued, and one that a graph replays") {
    const TestStream stream;
    const Buffer<float> data{1};
    const auto result_of = [&](const Kernel<Run>& run) {
        run({.stream = stream}, data);
        return data.read(stream).front();
    };
    const Module queued = Module::load(built("basic.ptx"), on_demand);
    queued.prefetch();
    stream.stall();
    queued.global<float[4]>("gain").fill_async(8, stream);
    CHECK(result_of(queued.kernel<Run>("run")) == 8.25F);

    const Module captured = Module::load(built("basic.ptx"), on_demand);
    const auto gain = captured.global<float[4]>("gain");
    const Graph writes{stream, [&] { Batch{}.set(gain, {3, 3, 3, 3}).submit(stream); }};
    const auto run = captured.kernel<Run>("run");
    CHECK(result_of(run) == 1.75F);
    writes.replay();
    CHECK(result_of(run) == 3.25F);
}

GPU_TEST("a lookup on demand does not disturb a capture") {
    for (const Backend backend : {Backend::driver, Backend::toolkit}) {
        const TestStream stream;
        const Buffer<float> data{1};
        const Module module = Module::load(built("basic.ptx"), {.jit = {.backend = backend}, .on_demand = true});
        module.global<float[4]>("gain").fill_async(2, stream);
        Graph{stream, [&] { module.kernel<Run>("run")({.stream = stream}, data); }}.replay();
        CHECK(data.read().front() == 2.25F);
    }
}

GPU_TEST("bad PTX is reported at its kernel's lookup, with its line in the file, and the other kernels work") {
    const std::string bad =
        ".global .u32 g;\n// a comment\n\n.visible .entry bad()\n{\n\n  .reg .b32 r;\n  ld.global.u32 r, [g];\n  "
        "frob.u32 r, r;\n}";
    for (const Backend backend : {Backend::driver, Backend::toolkit}) {
        const Module module =
            Module::load(image_of(ptx_module(bad), "two.ptx"), {.jit = {.backend = backend}, .on_demand = true});
        module.prefetch();
        CHECK_REFUSED(module.any_kernel("bad"), invalid_ptx, "two.ptx:12", "frob.u32 r, r;");
        CHECK(run_once(module) == 1);
    }
}

GPU_TEST("halves pass as variables, buffers and arguments") {
    struct Halves {
        __half2 pair;
        int n;
    };
    const Module module = Module::load(built("features.ptx"), on_demand);
    const Buffer<__half2> out{1};
    module.global<__half2>("halves").write(__floats2half2_rn(1, 2));
    module.kernel<void(__half2*, __half2, Halves)>("add_halves")({}, out, __floats2half2_rn(10, 20),
                                                                 {__floats2half2_rn(100, 200), 0});
    CHECK(__half2float(out.read().front().y) == 222);
    CHECK(__half2float(module.global<__half2>("halves").read().x) == 1);
}
