#pragma once

#include "jit/run/run.hpp"

// The steps that run ptxas on a lone PTX module.

namespace cuload::detail {

/// Covers all that `plan` goes by, so that a hit needs no plan, no parse and no word from ptxas.
/// Empty where ptxas or the cache cannot come into it.
std::optional<Digest> request_key(const Digest& text, std::string_view name, const Limits& limits, const Task& task);

/// The cubin that is cached under such a key, with the record of the PTX if that has been read.
std::optional<Image> find_requested(const std::optional<Digest>& key, std::string_view name, const Limits& limits,
                                    std::span<const Image> ptx = {});

/// The record has only what this step adds to that of the PTX.
Artifact assemble(const Step& step, const Image& given, const Task& task);

}  // namespace cuload::detail
