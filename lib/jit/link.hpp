#pragma once

#include "image/image_data.hpp"
#include "jit/job.hpp"

namespace cuload::detail {

/// Checks the inputs' symbols, adds the device runtime if they need it, and links through the cache.
Image link(std::span<const Image> inputs, const Job& job);

}  // namespace cuload::detail
