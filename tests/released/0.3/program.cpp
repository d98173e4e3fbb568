// The calls that the manual of cuload 0.3 shows, and the files that users have stored with each release. A line of this
// program changes only together with a step in docs/upgrading.md. Its one argument is the folder tests/released, and it
// writes files into the current one.
#include <cuda.h>

#include <cstdio>
#include <cstring>
#include <cuload/cuload.hpp>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "../0.1/lights.cuload.hpp"
#include "../0.2/scene.cuload.hpp"
#include "large.cuload.hpp"
#include "rig.cuload.hpp"

#define EXPECT(...) ((__VA_ARGS__) ? void() : throw std::logic_error{std::to_string(__LINE__) + ": " #__VA_ARGS__})

namespace {

using Folder = std::filesystem::path;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

struct Params { float gain; int mode; };
struct Vector { float x, y, z; };
struct Light { float colour[3]; int kind; };
struct Lamp { float power; Vector colour; };
struct Scene { Lamp lamps[2]; int mode; };
struct Joint { float angle; Vector axis; };
struct Rig { Joint joints[3]; int pose; };

const std::string filter = R"(struct Params { float gain; int mode; };
__constant__ Params params;
namespace cfg { __device__ float table[36]; }
__device__ int hits;

__global__ void apply(float* pixels, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) pixels[i] = pixels[i] * params.gain + cfg::table[i % 36];
})";

cuload::Path save(const std::string& name, const std::string& text) {
    std::ofstream{name} << text;
    return name;
}

std::vector<cuload::Image> stored(const cuload::EmbeddedImage& embedded, const Folder& stem) {
    return {embedded, cuload::Image::from_file(stem.string() + ".ptx"), cuload::Image::from_file(stem.string() + ".cubin")};
}

void stored_files(const Folder& folder) {
    for (const cuload::Image& image : stored(lights::image, folder / "0.1/lights")) {
        const cuload::Layout& layout = image.variable("scene::light").layout.value();
        EXPECT(layout.size == 16 && layout.fields.at(1).name == "kind" && layout.fields[1].offset == 12);
    }
    for (const cuload::Image& image : stored(stage::image, folder / "0.2/scene")) {
        const cuload::Field& field = image.variable("scene").layout.value().scalars.at(6);
        EXPECT(field.name == "lamps[1].colour.y" && field.offset == 24 && field.kind == cuload::Kind::floating);
        EXPECT(image.kernel("shade").param_layouts.at(0)->scalars.at(1).name == "colour.x");
    }
    for (const cuload::Image& image : stored(puppet::image, folder / "0.3/rig")) {
        const cuload::Field& field = image.variable("rig").layout.value().scalars.at(10);
        EXPECT(field.name == "joints[2].axis.y" && field.offset == 40 && field.kind == cuload::Kind::floating);
        EXPECT(image.kernel("bend").param_layouts.at(0)->scalars.at(1).name == "axis.x");
    }
    EXPECT(cuload::build(large::image, "sm_90").variable("value").initial.at(0) == std::byte{7});
}

void without_a_gpu() {
    save("filter.cu", filter);
    save("gemm.cu", "template <class T, int N> __global__ void gemm(const T* in, T* out) { *out = *in * N; }");
    const cuload::Image gemm = cuload::compile_file("gemm.cu", {.arch = "sm_90", .instantiate = {"gemm<float, 128>"}});
    EXPECT(gemm.kernel("gemm<float, 128>").params.size() == 2 && gemm.warnings().empty());
    const cuload::Image text = cuload::compile(filter, "filter.cu", {.arch = "sm_90", .types = true});
    EXPECT(text.variable("params").layout->scalars.at(1).name == "mode");

    save("main.cu", "__device__ int twice(int);\n__global__ void call(int* p) { *p = twice(*p); }");
    save("extra.cu", "__device__ int twice(int n) { return 2 * n; }");
    const cuload::Image linked = cuload::Linker{{.arch = "sm_90", .lto = true}}.add("main.cu").add("extra.cu").link();
    EXPECT(cuload::require_symbol(linked, "call").name == "call(int*)");

    const cuload::LoadOptions options{.jit = {.max_registers = 32}};
    EXPECT(cuload::check("filter.cu", {.arch = "sm_86", .driver = cuload::Version{13, 0}, .load = options}).ok());
    const cuload::Report report = cuload::check(text, {.arch = "sm_86", .driver = cuload::Version{13, 0}});
    EXPECT(!report.ok() && report.error->cause() == cuload::Cause::wrong_architecture && !report.error->hint().empty());
    EXPECT(cuload::cache_info().entries > 0 && !cuload::version().empty());
}

void stored_code() {
    const cuload::Buffer<float> out{1};
    const auto first = cuload::Module::load(lights::image);
    first.global<Light>(lights::scene_light).write({{1, 2, 3}, 1});
    first.kernel<void(float*, int)>(lights::shade)({}, out, 1);
    EXPECT(out.read() == Floats{2});

    const auto second = cuload::Module::load(stage::image);
    second.global<Scene>(stage::scene).write({{{}, {0, {1, 2, 3}}}, 0});
    second.kernel<void(Lamp, float*)>(stage::shade)({}, {4, {}}, out);
    EXPECT(out.read() == Floats{8});

    const auto third = cuload::Module::load(puppet::image);
    third.global<Rig>(puppet::rig).write({});
    third.global<float>("rig.joints[2].axis.y").write(5);
    third.kernel<void(Joint, float*)>(puppet::bend)({}, {1, {}}, out);
    EXPECT(out.read() == Floats{6});
    EXPECT(cuload::Module::load(large::image, {.on_demand = true}).global<unsigned>("value").read() == 7);
}

void modules() {
    for (const cuload::LoadOptions& options : std::vector<cuload::LoadOptions>{
             {}, {.kernels = {"apply"}}, {.per_kernel = true}, {.on_demand = true}, {.on_demand_source = true}}) {
        const auto code = cuload::Module::load("filter.cu", options);
        code.prefetch({"apply"});
        const auto params = code.global<Params>("params");
        const auto table = code.global<float[36]>("cfg::table");
        cuload::Batch batch;
        batch.set(params, {3.0f, 1}).set(table, Floats(36, 1.0f));
        batch.submit(CU_STREAM_PER_THREAD);
        params.write_async({2.0f, 1}, CU_STREAM_PER_THREAD);
        table.slice(1, 2).write({10.0f, 20.0f}, CU_STREAM_PER_THREAD);

        const cuload::Buffer<float> data(3);
        data.write({1.0f, 2.0f, 3.0f});
        code.kernel<void(float*, int)>("apply")({.grid = 4, .block = 256}, data, 3);
        EXPECT(data.read() == Floats{3, 14, 26} && !code.find_global<int>("absent"));
    }
    EXPECT(cuload::Module::load({"main.cu", "extra.cu"}).find_kernel<void(int*)>("call"));
    EXPECT(cuload::Module::load_all({"filter.cu", "filter.cu"}).size() == 2);

    const auto own = cuload::Module::load(lights::image);
    cuload::borrow(own.native(), lights::image).global<unsigned>("frames").write(3);
    EXPECT(own.global<unsigned>("frames").read() == 3);
}

void plugins() {
    const auto owner = cuload::Module::load("filter.cu");
    const auto effect = [](const std::string& members) {
        return save("effect.cu", "struct Knobs { " + members + " }; __device__ Knobs knobs; __device__ int frame;\n"
                                 "extern __device__ int hits; __global__ void step() { ++frame, ++hits; }");
    };
    cuload::Plugin plugin{effect("float gain;"), {.load = {.imports = {{"hits", owner.global<int>("hits")}}},
                                                  .reset = {"frame"}, .watch = false, .migrate_by_name = true}};
    const auto gain = plugin.global<float>("knobs.gain");
    const auto step = plugin.kernel<void()>("step");
    gain.write(2.0f);
    step({});

    effect("int mode; float gain;");
    const cuload::ReloadEvent event = plugin.reload();
    EXPECT(event.ok() && event.migrated == Names{"knobs"} && plugin.generation() == 2 && !plugin.poll());
    step({});
    EXPECT(gain.read() == 2 && plugin.global<int>("frame").read() == 1 && owner.global<int>("hits").read() == 2);
}

}  // namespace

int main(int, char** argv) try {
    stored_files(argv[1]);
    without_a_gpu();
    std::puts("host: ok");
    if (cuload::system_info().devices.empty()) return 0;
    stored_code();
    modules();
    plugins();
    std::puts("device: ok");
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
