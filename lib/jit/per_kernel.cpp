#include "jit/per_kernel.hpp"

#include <algorithm>
#include <numeric>

#include "cuda/linkers.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/logs.hpp"
#include "jit/cache.hpp"
#include "jit/split.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/stopwatch.hpp"

namespace cuload::detail {
namespace {

/// With `ptxas -c`: nvJitLink's -r miscompiles references to an .extern .const variable.
Artifact assemble_piece(const std::string& piece, Arch arch, JitOptions options) {
    options.threads = 1;
    Hasher key = cache_key("ptxas -c");
    add_to_key(key.add(piece).add(identity_of(toolkit().ptxas)).add(arch.str()), options);
    return cached(key.digest(), options.cache, [&] {
        log(LogLevel::debug, "compiling a piece of {} bytes", piece.size());
        const Assembled result = run_ptxas(piece, arch, options, Relocatable::yes);
        if (!result.cubin)
            fail(Cause::invalid_ptx, fmt::format("a piece does not compile ({})", first_complaint(result.log).text),
                 {});
        return Artifact{.code = whole_cubin(*result.cubin, "a piece"), .record = {.log = result.log}};
    });
}

Assembled assemble_pieces(const std::vector<std::string>& pieces, Arch arch, const Job& job) {
    const JitOptions& options = job.options.jit;
    // The longest start first, so that none is left running alone at the end.
    std::vector<std::size_t> order(pieces.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return pieces[i].size(); });
    const Stopwatch compiling;
    std::vector<Artifact> objects(pieces.size());
    parallel_for(order.size(), thread_count(options.threads),
                 [&](std::size_t n) { objects[order[n]] = assemble_piece(pieces[order[n]], arch, options); });

    log(LogLevel::debug, "compiled or found {} pieces in {:.1f} ms", pieces.size(), compiling.milliseconds());

    const Stopwatch linking;
    std::string messages;
    std::vector<LinkItem> items;
    for (const Artifact& object : objects) {
        messages += object.record.log;
        items.push_back({LinkItem::Type::cubin, object.code, fmt::format("piece {}", items.size())});
    }
    // The driver's linker is open already, and opening nvJitLink takes longer than the link.
    const bool by_driver =
        job.goal == Goal::load && options.backend != Backend::toolkit && ptxas_version() <= job.target.driver;
    const Linked linked =
        by_driver ? link_with_driver(items, arch, options, Verbose::no) : link_with_nvjitlink(items, arch, options, {});
    if (!linked.cubin)
        fail(Cause::link_failed, fmt::format("the pieces do not link ({})", first_complaint(linked.log).text), {});
    log(LogLevel::debug, "linked them in {:.1f} ms", linking.milliseconds());
    return {linked.cubin, messages + linked.log};
}

}  // namespace

std::optional<Assembled> assemble_per_kernel(const Image& ptx, Arch arch, const Job& job,
                                             std::vector<std::string>& warnings) {
    const Stopwatch splitting;
    const auto split = split_by_kernel(ptx, thread_count(job.options.jit.threads));
    log(LogLevel::debug, "split {} in {:.1f} ms", ptx.name(), splitting.milliseconds());
    std::string reason;
    if (const auto* const refusal = std::get_if<NotSplit>(&split)) {
        reason = refusal->reason;
    } else {
        try {
            return assemble_pieces(std::get<std::vector<std::string>>(split), arch, job);
        } catch (const Error& error) {
            reason = error.message();
        }
    }
    warnings.push_back(fmt::format("{} is compiled whole and not per kernel: {}", ptx.name(), reason));
    log(LogLevel::warning, "{}", warnings.back());
    return std::nullopt;
}

}  // namespace cuload::detail
