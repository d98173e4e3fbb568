#include "jit/ptx_route.hpp"

#include "cuda/ptxas.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/link_errors.hpp"
#include "diagnose/ptx_errors.hpp"
#include "image/releases.hpp"
#include "jit/cache.hpp"
#include "jit/link.hpp"
#include "jit/per_kernel.hpp"
#include "jit/prepare.hpp"
#include "jit/split.hpp"
#include "jit/targets.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// It covers every input of the decisions below, so that a hit needs neither a parse nor a word from ptxas.
Digest key_for(const Digest& text, std::string_view name, const BuildRecord& record, const Limits& limits,
               const Job& job) {
    const LoadOptions& options = job.options;
    Hasher key = cache_key("ptxas");
    key.add(text).add(name).add(identity_of(toolkit().ptxas)).add(static_cast<int>(job.goal));
    key.add(job.target.arch.str()).add(job.target.driver.value_or(Version{}).str());
    key.add(options.per_kernel ? 1 : 0).add(options.strict ? 1 : 0);
    add_to_key(key, options.jit);
    add_to_key(key, limits);
    for (const std::string& kernel : options.kernels) key.add("kernel").add(kernel);
    for (const auto& [expression, symbol] : record.aliases) key.add(expression).add(symbol);
    return key.digest();
}

/// From sm_90 on the driver compiles for the `a` target, which among other things allows more static shared
/// memory. A cubin that is built ahead of time is for whatever was asked.
Arch assembly_arch(const Image& ptx, const Job& job, Version toolkit) {
    const int sm = job.target.arch.sm();
    if (job.goal == Goal::build) return compile_arch(ptx.entries().front().arch, job.target.arch);
    if (sm >= 90) return Arch{sm, Arch::Variant::specific};
    return Arch{job.goal == Goal::check ? std::max(sm, oldest_sm(toolkit)) : sm};
}

/// Another release's ptxas allocates registers in its own way, so by default it stands in only for its own driver.
bool uses_ptxas(const Job& job, std::optional<Version> toolkit, bool needed) {
    const Backend backend = job.options.jit.backend;
    if (job.goal == Goal::check)
        return toolkit && can_serve(*toolkit, {Arch{std::max(job.target.arch.sm(), oldest_sm(*toolkit))}});
    if (job.goal == Goal::build || backend == Backend::toolkit) {
        if (!toolkit) fail_without("ptxas", "compiling PTX without the driver");
        if (can_serve(*toolkit, job.target)) return true;
        fail(Cause::no_toolkit,
             fmt::format("the CUDA {} toolkit in {} cannot build for {}", toolkit->str(), detail::toolkit().root,
                         job.target.describe()),
             "point CULOAD_TOOLKIT at one that knows the GPU, and is of no later major release than the driver");
    }
    return toolkit && can_serve(*toolkit, job.target) &&
           (needed || job.options.per_kernel || toolkit == job.target.driver);
}

Artifact assemble(const Image& ptx, const Job& job, Version toolkit) {
    log(LogLevel::info, "compiling {}", ptx.name());
    const Arch arch = assembly_arch(ptx, job, toolkit);
    Artifact artifact{.record = {.warnings = ptx.warnings()}};
    artifact.record.note_types(ptx.data().outline());

    std::optional<Assembled> result;
    if (job.options.per_kernel) result = assemble_per_kernel(ptx, arch, job, artifact.record.warnings);
    if (!result) result = run_ptxas(ptx.data().blob.text(), arch, job.options.jit, Relocatable::no);

    artifact.record.log = printable(replace_all(result->log, ptxas_input_name, ptx.name()));
    if (!result->cubin) throw explain_ptx_failure(ptx, job.target, {artifact.record.log, 0, newest_ptx(toolkit)});
    artifact.code = whole_cubin(*result->cubin, ptx.name());
    return artifact;
}

bool may_use_ptxas(const Job& job) {
    return (job.goal != Goal::load || job.options.jit.backend != Backend::driver) && !toolkit().ptxas.empty();
}

}  // namespace

std::optional<Image> find_prepared_ptx(const Path& file, const Job& job) {
    constexpr std::size_t large = std::size_t{256} << 10;
    const LoadOptions& options = job.options;
    if (!file.str().ends_with(".ptx") || !options.jit.cache || options.image || job.prefer_lto || !may_use_ptxas(job))
        return std::nullopt;
    // Keys are made from cleaned text, so a file that needs any cleaning simply misses.
    const std::optional<Digest> text =
        hash_file(file.str(), large, options.limits.file_bytes, thread_count(options.jit.threads));
    const std::string name = printable_line(file.str());
    std::optional<Artifact> hit = text ? find_cached(key_for(*text, name, {}, options.limits, job)) : std::nullopt;
    return hit ? std::optional{to_image(*std::move(hit), name, Producer::nvcc, options.limits)} : std::nullopt;
}

Image prepare_ptx(const Image& ptx, const Job& job) {
    const LoadOptions& options = job.options;
    const bool has_ptxas = may_use_ptxas(job);
    const Digest key =
        has_ptxas ? key_for(ptx.data().digest(), ptx.name(), ptx.data().record, ptx.data().limits, job) : Digest{};
    const auto finish = [&](Artifact artifact) {
        return to_image(std::move(artifact), ptx.name(), ptx.data().producer, ptx.data().limits, {&ptx, 1});
    };
    if (has_ptxas && options.jit.cache) {
        if (std::optional<Artifact> hit = find_cached(key)) return finish(*std::move(hit));
    }

    const Image chosen = options.kernels.empty() ? ptx : keep_kernels(ptx, options.kernels);
    // The link either refuses what is undefined, or adds the device runtime for it.
    if (!chosen.data().outline().symbols.undefined.empty()) return link({&chosen, 1}, job);
    check_ptx_limits(chosen, job.target);

    const std::optional<Version> release = has_ptxas ? ptxas_version() : std::nullopt;
    const auto [fitted, needs_toolkit] = fit_to_driver(chosen, job, release);
    if (!uses_ptxas(job, release, needs_toolkit)) {
        if (job.goal == Goal::check) {
            return with_warning(
                fitted, fmt::format("not verified: the instructions in {}, as there is no PTX compiler for {} here",
                                    ptx.name(), job.target.arch.str()));
        }
        return options.per_kernel
                   ? with_warning(fitted, fmt::format("{} is compiled whole: per-kernel mode needs the toolkit's ptxas",
                                                      ptx.name()))
                   : fitted;
    }

    const Image readable = fit_to_toolkit(fitted, job, release.value());
    try {
        return finish(cached(key, options.jit.cache, [&] {
            Artifact artifact = assemble(readable, job, *release);
            // The input's own warnings come back when the result inherits its record.
            std::vector<std::string>& warnings = artifact.record.warnings;
            warnings.erase(warnings.begin(), warnings.begin() + std::ssize(ptx.warnings()));
            return artifact;
        }));
    } catch (const Error& error) {
        // It is the toolkit here that is too old, and not the driver being asked about.
        if (job.goal != Goal::check || error.cause() != Cause::driver_too_old || &readable.data() == &fitted.data())
            throw;
        return with_warning(fitted, "not verified: " + error.message());
    }
}

}  // namespace cuload::detail
