#pragma once

#include "cuda/ptxas.hpp"
#include "image/image_data.hpp"
#include "jit/job.hpp"

namespace cuload::detail {

/// Compiles each kernel by itself, in parallel and through the cache, and links the pieces. Empty, with a
/// warning that says why, if anything stands in the way; the whole module must then be compiled.
std::optional<Assembled> assemble_per_kernel(const Image& ptx, Arch arch, const Job& job,
                                             std::vector<std::string>& warnings);

}  // namespace cuload::detail
