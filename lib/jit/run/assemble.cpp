#include "jit/run/assemble.hpp"

#include <algorithm>
#include <numeric>

#include "cache/cache.hpp"
#include "cuda/context.hpp"
#include "cuda/ptxas.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/logs.hpp"
#include "diagnose/ptx_errors.hpp"
#include "jit/run/link.hpp"
#include "rewrite/edits.hpp"
#include "rewrite/per_kernel.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

/// With `ptxas -c`: nvJitLink's -r miscompiles references to an .extern .const variable.
Artifact assemble_piece(const Step& step, const std::string& piece, bool cache) {
    const Step alone{.action = Step::Action::ptxas, .flags = step.flags, .why = "it is one piece"};
    return cached(key_of(alone, hash(to_bytes(piece))), cache, [&] {
        log(LogLevel::debug, "compiling a piece of {} bytes", piece.size());
        const Assembled result = run_ptxas(piece, step.flags);
        if (!result.cubin)
            fail(Cause::invalid_ptx, fmt::format("a piece does not compile ({})", first_complaint(result.log).text),
                 {});
        return Artifact{.code = whole_cubin(*result.cubin, "a piece"), .record = {.log = result.log}};
    });
}

Assembled assemble_per_kernel(const Step& step, const Image& ptx, const Task& task) {
    const unsigned threads = task.threads;
    const Stopwatch stopwatch;
    const auto split = split_by_kernel(ptx, threads);
    if (const auto* const refusal = std::get_if<NotSplit>(&split))
        fail(Cause::link_failed, fmt::format("{}, as {}", ptx.name(), refusal->reason), {});
    const auto& pieces = std::get<std::vector<std::string>>(split);

    // The longest start first, so that none is left running alone at the end.
    std::vector<std::size_t> order(pieces.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return pieces[i].size(); });
    std::vector<Artifact> objects(pieces.size());
    parallel_for(order.size(), threads, [&](std::size_t n) {
        objects[order[n]] = assemble_piece(step, pieces[order[n]], task.options.jit.cache);
    });
    log(LogLevel::debug, "cut and compiled or found {} pieces in {:.1f} ms", pieces.size(), stopwatch.milliseconds());

    std::string messages;
    std::vector<LinkItem> items;
    for (const Artifact& object : objects) {
        messages += object.record.log;
        items.push_back({LinkItem::Type::cubin, object.code, fmt::format("piece {}", items.size())});
    }
    const Linked linked = run_linker(step.then.at(0), items, Verbose::no);
    if (!linked.cubin)
        fail(Cause::link_failed, fmt::format("the pieces do not link ({})", first_complaint(linked.log).text), {});
    return {linked.cubin, messages + linked.log};
}

}  // namespace

std::optional<Digest> request_key(const Digest& text, std::string_view name, const Limits& limits, const Task& task) {
    const LoadOptions& options = task.options;
    const bool by_driver = task.goal == Goal::load && options.jit.backend == Backend::driver;
    if (by_driver || task.always_link || task.prefer_lto || !options.jit.cache || toolkit().ptxas.empty())
        return std::nullopt;
    Hasher key = cache_key("ptxas");
    key.add(text).add(name).add(identity_of(toolkit().ptxas)).add(static_cast<int>(task.goal));
    key.add(task.target.arch.str()).add(task.target.driver.value_or(Version{}).str());
    key.add(options.per_kernel ? 1 : 0).add(options.strict ? 1 : 0).add(task.driver_only ? 1 : 0);
    key.add(static_cast<int>(options.jit.backend))
        .add(task.goal == Goal::compile && options.compile.relocatable ? 1 : 0);
    key.add(task.background && loads_eagerly(driver()) ? 1 : 0);
    add_to_key(key, options.jit);
    add_to_key(key, limits);
    add_to_key(key, options.kernels);
    add_to_key(key, task.ptxas_flags);
    return key.digest();
}

std::optional<Image> find_requested(const std::optional<Digest>& key, std::string_view name, const Limits& limits,
                                    std::span<const Image> ptx) {
    std::optional<Artifact> hit = key ? find_cached(*key) : std::nullopt;
    if (!hit) return std::nullopt;
    return to_image(*std::move(hit), name, ptx.empty() ? Producer::nvcc : ptx.front().data().producer, limits, ptx);
}

Artifact assemble(const Step& step, const Image& given, const Task& task) {
    const Image ptx = ptx::relabelled(given, step.reads_ptx);
    log(LogLevel::info, "compiling {}", ptx.name());
    const Assembled result = step.action == Step::Action::ptxas ? run_ptxas(ptx.data().blob.text(), all_flags(step))
                                                                : assemble_per_kernel(step, ptx, task);
    Artifact artifact{.record = record_of(step)};
    artifact.record.log = printable(replace_all(result.log, ptxas_input_name, ptx.name()));
    if (!result.cubin) throw explain_ptx_failure(ptx, task.target, {artifact.record.log, 0, newest_ptx(step.release)});
    artifact.code = whole_cubin(*result.cubin, ptx.name());
    artifact.record.note_types(ptx.data().outline());
    return artifact;
}

}  // namespace cuload::detail
