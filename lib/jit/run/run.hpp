#pragma once

#include "cache/entry.hpp"
#include "jit/plan/plan.hpp"
#include "jit/plan/strict.hpp"

namespace cuload::detail {

/// What a route is carried out on: one entry of each input.
struct Job {
    const Task& task;
    std::span<const Image> codes{};
    /// Where a cubin from ptxas is cached in place of its step's key, so that a later load finds it with no plan.
    std::optional<Digest> request{};
};

struct Outcome {
    /// Empty after `take_ptx`.
    std::optional<Image> code;
    Step step;
};

/// Tries the steps in turn, each through the cache, until one succeeds or fails in a way that is not excused.
Outcome follow(const Route& route, const Job& job);

/// The cache's key for what a step makes of an input.
Digest key_of(const Step& step, const Digest& input);

/// The step's warnings and its line of the route.
BuildRecord record_of(const Step& step);

/// The step's flags, with the one for threads.
std::vector<std::string> all_flags(const Step& step);

}  // namespace cuload::detail
