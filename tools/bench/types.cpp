#include <fmt/core.h>

#include "measure.hpp"

namespace bench {
namespace {

/// The time runs to the first lookup, since that is what reads the types.
double load_source(const std::string& path, cuload::Compiler compiler, bool types) {
    cuload::AnyKernel found;
    return seconds([&] {
        const cuload::Module module = cuload::Module::load(path, {.compile = {.compiler = compiler, .types = types}});
        found = module.any_kernel(module.image().kernels().front().name);
    });
}

void with_and_without_types(const Settings& settings, const std::string& path, cuload::Compiler compiler) {
    const std::string_view name = compiler == cuload::Compiler::nvcc ? "nvcc" : "NVRTC";
    const std::string what = fmt::format("{} under {}", path.substr(path.rfind('/') + 1), name);
    const auto compare_both = [&](const std::string& job, int rounds, const std::function<double(bool)>& load) {
        compare(job, rounds, Report::times_the_cost,
                {{"without types", [&] { return load(false); }}, {"with types", [&] { return load(true); }}});
    };
    load_source(path, compiler, true);  // opens the compilers
    compare_both("Cold load of " + what, 2 * settings.rounds + 1, [&](bool types) {
        cuload::clear_cache();
        return load_source(path, compiler, types);
    });
    for (const bool types : {false, true}) load_source(path, compiler, types);
    compare_both("Warm load of " + what + ", in a new process", 2 * settings.rounds + 1, [&](bool types) {
        return in_new_process(settings, DriverCache::off, "", fmt::format("{}-{}", types ? "typed" : "untyped", name),
                              path);
    });
    compare_both("Warm load of " + what + ", again in this process", 51,
                 [&](bool types) { return load_source(path, compiler, types); });
}

}  // namespace

std::optional<double> load_source_once(std::string_view job, const std::string& path) {
    if (!job.starts_with("typed-") && !job.starts_with("untyped-")) return std::nullopt;
    return load_source(path, job.ends_with("nvcc") ? cuload::Compiler::nvcc : cuload::Compiler::nvrtc,
                       job.starts_with("typed"));
}

void loads_with_types(const Settings& settings) {
    const std::string sum = settings.scratch + "/sum.cu";
    write_file(sum, cub_kernel(0));
    for (const cuload::Compiler compiler : {cuload::Compiler::nvcc, cuload::Compiler::nvrtc}) {
        for (const std::string& path : {workload("coral.cu"), sum}) with_and_without_types(settings, path, compiler);
    }
}

}  // namespace bench
