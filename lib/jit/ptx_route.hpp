#pragma once

#include "image/image_data.hpp"
#include "jit/job.hpp"

namespace cuload::detail {

/// A lone PTX module as a cubin from ptxas or the cache, or as PTX that is ready for the driver's JIT.
Image prepare_ptx(const Image& ptx, const Job& job);

/// What `prepare_ptx` would find in the cache for a large, clean PTX file, without holding the file in memory,
/// which would cost more than all the rest of a warm load. Empty for anything else.
std::optional<Image> find_prepared_ptx(const Path& file, const Job& job);

/// Makes PTX readable for the job's driver, unless a toolkit of release `toolkit` can stand in for it, and
/// then for that toolkit if it is to do the compiling. Warns of each step, or refuses it under `strict`.
struct Fitted {
    Image ptx;
    /// The driver cannot read it, but the toolkit can.
    bool needs_toolkit;
};
Fitted fit_to_driver(const Image& ptx, const Job& job, std::optional<Version> toolkit);
Image fit_to_toolkit(const Image& ptx, const Job& job, Version toolkit);

}  // namespace cuload::detail
