// A program written against cuload 0.1. It must build and give the same answers with every later release, so it
// is never edited. Its one argument is the folder that it lies in.
#include <array>
#include <cstdio>
#include <cstring>
#include <cuload/cuload.hpp>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "lights.cuload.hpp"

#define EXPECT(...) ((__VA_ARGS__) ? void() : throw std::logic_error{std::to_string(__LINE__) + ": " #__VA_ARGS__})

namespace {

using cuload::Cause;
using Names = std::vector<std::string>;
using Folder = std::filesystem::path;

struct Light {
    float colour[3];
    int kind;
};

struct Swapped {
    int kind;
    float colour[3];
};

template <class Job>
bool refused(Cause cause, Job job) {
    try {
        job();
    } catch (const cuload::Error& error) {
        return error.cause() == cause && !error.hint().empty() && std::strstr(error.what(), error.message().c_str());
    }
    return false;
}

void images(const Folder& folder) {
    for (const cuload::Image& image : {cuload::Image{lights::image}, cuload::Image::from_file(folder / "lights.ptx"),
                                       cuload::Image::all_from_file(folder / "lights.cubin").at(0)}) {
        EXPECT(image.variables().size() == 2 && image.functions().empty() && image.undefined().empty());
        const cuload::Variable& light = image.variable("light");
        EXPECT(light.name == "scene::light" && light.symbol == "_ZN5scene5lightE");
        EXPECT(light.space == cuload::Space::constant && light.initial_value().size() == 16);
        EXPECT(light.layout->size == 16 && light.layout->alignment == 4 && light.layout->fields.size() == 2);
        const auto [name, offset, size, kind, element_size] = light.layout->fields[0];
        EXPECT(name == "colour" && offset == 0 && size == 12 && kind == cuload::Kind::floating && element_size == 4);
        const auto [bytes, scalar] = image.kernel("shade").params.at(1);
        EXPECT(bytes == 4 && scalar == cuload::Scalar::u32);
        EXPECT(cuload::Image::from_bytes(image.bytes(), "copy").extract(0).format() == image.entries()[0].kind);
        EXPECT(cuload::list_symbols(image).kernels.size() == 1);
        EXPECT(cuload::require_symbol(image, "shade").name == "shade(float*, int)");
        EXPECT(refused(Cause::not_found, [&] { image.kernel("shed"); }));
    }
    EXPECT(refused(Cause::too_large,
                   [&] { cuload::Image::from_file(folder / "lights.ptx", {.limits = {.file_bytes = 9}}); }));
    const auto [major, minor] = cuload::parse_driver_version("550.54");
    EXPECT(major == 12 && minor == 4);
    EXPECT(cuload::Arch{"compute_90a"}.str() == "sm_90a" && cuload::Arch::parse("8.6")->sm() == 86);
    EXPECT(to_string(Cause::invalid_argument) == "invalid_argument" && to_string(cuload::Format::lto) == "lto");
}

void compiling(const Folder& folder) {
    int logged = 0;
    cuload::set_log_sink([&](cuload::LogLevel, std::string_view) { ++logged; }, cuload::LogLevel::info);
    const cuload::Image made = cuload::compile(
        "#include \"n.h\"\ntemplate <class T> __global__ void k(T* p) { *p = N * M; }", "k.cu",
        {.headers = {{"n.h", "#define N 2"}}, .defines = {"M=3"}, .standard = 17, .arch = "sm_90",
         .instantiate = {"k<real>"}, .options = {"-Dreal=float"}, .output = cuload::Format::ptx, .cache = false});
    cuload::set_log_sink({});
    EXPECT(logged > 0 && !made.from_cache() && made.kernel("k<real>").name == "k<float>(float*)");

    const cuload::Path source = folder / "lights.cu";
    EXPECT(cuload::is_source_file(source));
    EXPECT(cuload::compile_file(source, {.arch = "sm_90"}).variable("scene::light").layout->fields[1].name == "kind");
    EXPECT(cuload::build({source}, "sm_80").entries()[0].arch == cuload::Arch{80});
    EXPECT(cuload::build(made, "sm_90", {.jit = {.optimization = 2, .max_registers = 32}, .per_kernel = true})
               .format() == cuload::Format::cubin);
    EXPECT(cuload::Linker{{.arch = "sm_90", .lto = true}}.add(source).link().kernels().size() == 1);

    EXPECT(cuload::check(lights::image, {.arch = "sm_90", .driver = cuload::Version{13, 0}, .require = {"shade"}}).ok());
    const cuload::Report report =
        cuload::check(folder / "lights.cubin", {.arch = "sm_80", .driver = cuload::Version{13, 0}, .strict = true});
    EXPECT(!report.ok() && report.error->cause() == Cause::wrong_architecture);
    EXPECT(cuload::cache_info().entries > 0 && !cuload::version().empty());
}

void running(const Folder& folder) {
    const cuload::Module code = cuload::Module::load(lights::image, {.device = 0});
    const cuload::Global<Light> light = code.global<Light>(lights::scene_light);
    const auto frames = code.global<unsigned>(lights::frames);
    const auto shade = code.kernel<void(float*, int)>(lights::shade);
    const cuload::Buffer<float> pixels{4};
    pixels.fill(0);
    light.write({{1, 2, 3}, 1});
    shade({.grid = 1, .block = 4}, pixels, 2);
    EXPECT(pixels.read() == (std::vector<float>{2, 2, 0, 0}) && frames.read() == 4);

    cuload::Batch batch;
    batch.set(light, {{4, 5, 6}, 2}).set(frames, 0).submit();
    float* const data = pixels.data();
    const int count = 1;
    code.any_kernel("shade").launch({}, std::array<const void*, 2>{&data, &count});
    pixels.slice(2, 2).copy_from(pixels.slice(0, 2));
    const cuload::Buffer<float> larger{8};
    pixels.copy_to(larger);
    EXPECT(larger.slice(0, 4).read() == (std::vector<float>{6, 2, 6, 2}));
    const auto [grid, block] = shade.best_occupancy();
    EXPECT(grid > 0 && block > 0 && shade.attributes().registers > 0 && shade.native() && code.native());
    EXPECT(!code.find_global<int>("absent") && code.image().kernels().size() == 1);
    EXPECT(refused(Cause::type_mismatch, [&] { code.global<Swapped>("light"); }));
    EXPECT(refused(Cause::invalid_launch, [&] { shade({.block = 4096}, pixels, 0); }));
    EXPECT(cuload::Module::load_all(std::vector<cuload::Path>{folder / "lights.ptx", folder / "lights.cu"}).size() == 2);

    cuload::Plugin plugin{folder / "lights.cu", {.reset = {"frames"}, .watch = false}};
    plugin.global<Light>("light").write({{7, 8, 9}, 0});
    const cuload::Module pinned = plugin.pin();
    const cuload::ReloadEvent event = plugin.reload();
    EXPECT(event.ok() && event.carried == Names{"scene::light"} && event.reset.at(0).name == "frames");
    EXPECT(plugin.generation() == 2 && !plugin.poll() && plugin.global<Light>("light").read().colour[2] == 9);
    EXPECT(pinned.native() != plugin.native());
    cuload::collect();
}

}  // namespace

int main(int, char** argv) try {
    images(argv[1]);
    compiling(argv[1]);
    std::puts("host: ok");
    if (cuload::system_info().devices.empty()) return 0;
    running(argv[1]);
    std::puts("device: ok");
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
