#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "measure.hpp"

namespace bench {
namespace {

using cuload::LoadOptions;
using cuload::Module;
using Many = void(float*, int);

constexpr std::string_view no_toolkit = "CULOAD_TOOLKIT=none";
const LoadOptions by_driver{.jit = {.backend = cuload::Backend::driver}, .on_demand = true};

void look_up_all(const cuload::Scope& code) {
    code.prefetch();
    for (const cuload::KernelInfo& kernel : code.image().kernels()) code.any_kernel(kernel.symbol);
}

const cuload::EmbeddedImage& embedded_many() {
    void* const library = ::dlopen(workload("many.so").c_str(), RTLD_LAZY);
    if (library == nullptr) throw std::runtime_error{"cannot open many.so"};
    return **static_cast<const cuload::EmbeddedImage**>(::dlsym(library, "embedded"));
}

void launch_raw(const char* ptx) {
    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, load_raw(ptx), "k64"));
    float* data = nullptr;
    int count = 0;
    std::array<void*, 2> arguments{static_cast<void*>(&data), &count};
    check(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr));
    check(cuCtxSynchronize());
}

/// With every kernel looked up, so that all of them must be loaded again.
double reload_after_edit(const std::string& path) {
    const std::string ptx = read_file(workload("many.ptx"));
    write_file(path, ptx);
    cuload::Plugin plugin{path, {.load = {.on_demand = true}}};
    look_up_all(plugin);
    std::vector<double> times(5);
    for (double& time : times)
        time = time_reload(plugin, [&, edited = with_one_edit(ptx)] { write_file(path, edited); });
    return median(times);
}

/// Its kernels need arguments that only CUB can make, so this stops at the lookup.
void kernels_of_cub() {
    const std::string path = workload("cub.ptx");
    CUmodule reference = nullptr;
    const double whole = seconds([&] { reference = load_raw(read_file(path).c_str()); });
    std::vector<double> times;
    for (const cuload::KernelInfo& kernel : cuload::Image::from_file(path).kernels()) {
        cuload::AnyKernel found;
        times.push_back(seconds([&] { found = Module::load(path, by_driver).any_kernel(kernel.symbol); }));
    }
    fmt::print("To one kernel of cub, cold, no toolkit: {:.1f}x sooner than the {} of cuModuleLoadDataEx\n",
               whole / median(times), describe(whole));
    print_times("  the median over its kernels", times);
    const Module pieces = Module::load(path, by_driver);
    pieces.prefetch();
    compare_code("cub on demand", pieces, reference);
    check(cuModuleUnload(reference));
}

/// Kernel k of many repeats x = exp(x) * coeff + log(x + k + 0.5) / x, which most inputs drive to infinity or NaN.
/// These coefficients make 2 a fixed point, and from inputs just above it every x stays between 1.7 and 2.3.
std::vector<float> steady_coefficients(const std::string& kernel) {
    const float steady = (2 - std::log(2.5F + std::stof(kernel.substr(1))) / 2) / std::exp(2.0F);
    std::vector<float> coefficients(64);
    for (std::size_t i = 0; i < coefficients.size(); ++i)
        coefficients[i] = steady * (1 + static_cast<float>(i) / 65536);
    return coefficients;
}

void compare_results(const Module& whole, const Module& pieces) {
    constexpr int count = 256;
    std::vector<float> inputs(std::size_t{8} * count);
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = 2 + static_cast<float>(i) / (1 << 19);
    const cuload::Buffer<float> data{inputs.size()};
    const auto result_of = [&](const Module& module, const std::string& kernel) {
        module.global<float[]>("coeff").write(steady_coefficients(kernel));
        data.write(inputs);
        module.kernel<Many>(kernel)({.block = count}, data, count);
        const std::vector<float> values = data.read();
        if (values == inputs || !std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
            throw std::runtime_error{kernel + " wrote nothing, or a result that is not finite"};
        return std::string{reinterpret_cast<const char*>(values.data()), sizeof(float) * values.size()};
    };
    std::size_t same = 0;
    for (const cuload::KernelInfo& kernel : whole.image().kernels())
        same += result_of(whole, kernel.name) == result_of(pieces, kernel.name) ? 1U : 0U;
    fmt::print("  many on demand: the whole module's finite results, bit for bit, in {} of {} kernels\n", same,
               whole.image().kernels().size());
}

void small_calls() {
    const std::string path = workload("many.ptx");
    const Module whole = Module::load(path, {.jit = by_driver.jit});
    const Module pieces = Module::load(path, by_driver);
    const auto against_whole = [&](std::string_view job, int calls, auto make_call) {
        const auto timed = [&](const Module& module) {
            return [calls, call = make_call(module)] {
                return seconds([&] {
                           for (int i = 0; i < calls; ++i) call();
                           check(cuCtxSynchronize());
                       }) /
                       calls;
            };
        };
        compare(job, 301, Report::times_the_cost, {{"a plain module", timed(whole)}, {"on demand", timed(pieces)}});
    };
    against_whole("A launch", 200, [](const Module& module) {
        return [kernel = module.kernel<Many>("k0")] { kernel({}, nullptr, 0); };
    });
    against_whole("A write to a __device__ variable", 200, [](const Module& module) {
        return [counter = module.global<unsigned>("counter")] { counter.write(0); };
    });
    for (const int readers : {1, 8, 128}) {
        if (readers == 128) pieces.prefetch();
        for (int i = 0; i < readers; ++i) pieces.any_kernel(fmt::format("k{}", i));
        against_whole(
            fmt::format("A write to a constant that {} loaded kernels read", readers), 10, [](const Module& module) {
                return [part = module.global<float[]>("coeff").slice(0, 4)] { part.write({1.0F, 2.0F, 3.0F, 4.0F}); };
            });
    }
    compare_code("many on demand", pieces, whole.native());
    compare_results(whole, pieces);
}

}  // namespace

/// Each starts from a path, with the context made.
std::optional<double> launch_once(std::string_view job, const std::string& path) {
    if (job == "raw-launch") return seconds([&] { launch_raw(read_file(path).c_str()); });
    if (job == "edit") return reload_after_edit(path);
    const cuload::EmbeddedImage* const embedded = job.ends_with("embedded") ? &embedded_many() : nullptr;
    if (embedded != nullptr && job == "raw-embedded") return seconds([&] { launch_raw(embedded->data); });
    if (job != "launch" && job != "prefetch" && embedded == nullptr) return std::nullopt;
    std::optional<Module> module;
    return seconds([&] {
        const LoadOptions options{.on_demand = true};
        module = embedded != nullptr ? Module::load(*embedded, options) : Module::load(path, options);
        if (job == "prefetch") look_up_all(*module);
        module->kernel<Many>("k64")({}, nullptr, 0);
        check(cuCtxSynchronize());
    });
}

void first_launches(const Settings& settings) {
    const std::string path = workload("many.ptx");
    const auto in_process = [&](DriverCache cache, std::string_view environment, const std::string& job) {
        return [=] {
            if (cache == DriverCache::off) cuload::clear_cache();
            return in_new_process(settings, cache, environment, job,
                                  job == "edit" ? settings.scratch + "/edited.ptx" : path);
        };
    };
    compare("To the first launch from many, cold, in a new process", settings.rounds, Report::times_faster,
            {{"read, cuModuleLoadDataEx", in_process(DriverCache::off, "", "raw-launch")},
             {"on demand, no toolkit", in_process(DriverCache::off, no_toolkit, "launch")},
             {"on demand", in_process(DriverCache::off, "", "launch")},
             {"all kernels through prefetch, no toolkit", in_process(DriverCache::off, no_toolkit, "prefetch")},
             {"from a save to new code, no toolkit", in_process(DriverCache::on, no_toolkit, "edit")}});

    const auto warm = [&](std::string_view title, const std::string& baseline, const std::string& job) {
        const std::vector<Contender> ways{{baseline, in_process(DriverCache::on, "", "raw-" + job)},
                                          {"on demand, no toolkit", in_process(DriverCache::on, no_toolkit, job)},
                                          {"on demand", in_process(DriverCache::on, "", job)}};
        for (const Contender& each : ways) each.run();
        compare(title, 2 * settings.rounds + 3, Report::times_faster, ways);
    };
    warm("The same, warm", "read, cuModuleLoadDataEx, driver's cache", "launch");
    warm("The same, warm and embedded", "cuModuleLoadDataEx, driver's cache", "embedded");
}

void on_demand(const Settings& /*settings*/) {
    kernels_of_cub();
    small_calls();
}

}  // namespace bench
