#pragma once

#include <cuload/limits.hpp>

#include "support/bytes.hpp"

namespace cuload::detail {

/// The file's contents, for `read_images`. Of a large library or program, the sections with no device code in them are
/// left as zeros, which take no memory.
Blob read_image_file(const std::string& path, const Limits& limits);

/// Whether an executable or a shared library hands device code to the CUDA runtime. It reads only the headers.
bool registers_device_code(const std::string& path);

}  // namespace cuload::detail
