#include "jit/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/cache.hpp"
#include "cuda/toolkit.hpp"
#include "jit/run/assemble.hpp"
#include "jit/run/link.hpp"
#include "rewrite/edits.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace cuload::detail {
namespace {

using Action = Step::Action;

/// The tool that a step runs. Another build of it may make other code.
Digest tool_of(Action action) {
    if (action == Action::nvjitlink) return identity_of(toolkit().nvjitlink);
    return identity_of(action == Action::driver_link ? driver().path : toolkit().ptxas);
}

/// The image of a step that makes nothing, with the step in its record.
Image as_it_is(const Step& step, std::span<const Image> codes) {
    BuildRecord record = record_of(step);
    const bool made_here = codes.front().format() == Format::cubin && !codes.front().data().record.route.empty();
    if (made_here && step.warnings.empty()) record.route.clear();
    for (const Image& code : codes) record.inherit(code.data().record);
    record.from_cache = codes.front().from_cache();
    if (codes.size() == 1) record.indirect_calls = codes.front().data().record.indirect_calls;
    return with_record(ptx::relabelled(codes.front(), step.reads_ptx), std::move(record));
}

std::optional<Image> run(const Step& step, const Job& job, bool links) {
    const Task& task = job.task;
    const bool cache = task.options.jit.cache;
    if (step.refusal) throw Error{*step.refusal};
    switch (step.action) {
        case Action::take_ptx: return std::nullopt;
        case Action::use_as_is:
        case Action::driver_jit:
            if (links) Link::check(job.codes, task);
            return as_it_is(step, job.codes);
        case Action::ptxas:
        case Action::ptxas_per_kernel: {
            const Image& ptx = job.codes.front();
            const Digest key =
                job.request ? *job.request : key_of(step, Hasher{}.add(ptx.name()).add(ptx.data().digest()).digest());
            return to_image(cached(key, cache, [&] { return assemble(step, ptx, task); }), ptx.name(),
                            ptx.data().producer, ptx.data().limits, job.codes);
        }
        case Action::driver_link:
        case Action::nvjitlink: {
            const Link link{job.codes, task};
            return link.finish(cached(key_of(step, link.input()), cache, [&] { return link.run(step); }));
        }
    }
    throw std::logic_error{"a step has no action"};
}

}  // namespace

Outcome follow(const Route& route, const Job& job) {
    Job rest = job;
    std::vector<std::string> excuses;
    for (std::size_t i = 0;; ++i) {
        Step step = route.steps.at(i);
        log(LogLevel::debug, "route: {}", step.describe());
        step.warnings.insert(step.warnings.begin(), excuses.begin(), excuses.end());
        if (step.unverified) rest.request.reset();
        try {
            return {run(step, rest, route.links), step};
        } catch (const Error& error) {
            if (i + 1 == route.steps.size() || std::ranges::count(step.excused, error.cause()) == 0) throw;
            // A tool that did not run may run next time, so the fallback's result is not the answer to the request.
            if (error.cause() == Cause::no_toolkit) rest.request.reset();
            const bool whole = step.action == Action::ptxas_per_kernel;
            // Taking the PTX has a warning of its own.
            if (route.steps[i + 1].action != Action::take_ptx) {
                excuses.push_back(
                    fmt::format("{}: {}", whole ? "compiled whole and not per kernel" : "a compiler was passed over",
                                error.message()));
            }
        }
    }
}

Digest key_of(const Step& step, const Digest& input) {
    Hasher key = cache_key("step");
    key.add(input).add(tool_of(step.action)).add(step.describe()).add(step.reads_ptx.value_or(Version{}).str());
    const DriverFlags& flags = step.driver_flags;
    add_to_key(key, JitOptions{flags.optimization, flags.max_registers, flags.line_info, flags.debug});
    add_to_key(key, step.flags);
    add_to_key(key, step.warnings);
    for (const Step& then : step.then) key.add(key_of(then, {}));
    return key.digest();
}

BuildRecord record_of(const Step& step) { return {.warnings = step.warnings, .route = {step.taken()}}; }

std::vector<std::string> all_flags(const Step& step) {
    std::vector<std::string> flags = step.flags;
    if (!step.threads_flag.empty()) flags.push_back(step.threads_flag);
    return flags;
}

}  // namespace cuload::detail
