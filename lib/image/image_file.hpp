#pragma once

#include <cuload/limits.hpp>

#include "support/bytes.hpp"

namespace cuload::detail {

/// The file's contents, for `read_images`. Of a large library or program, the sections with no device code in them are
/// left as zeros, which take no memory.
Blob read_image_file(const std::string& path, const Limits& limits);

}  // namespace cuload::detail
