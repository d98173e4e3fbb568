#pragma once

#include <cuload/limits.hpp>
#include <string>

#include "support/bytes.hpp"

// A whole file that was compressed with zstd, as Cycles ships its kernels.

namespace cuload::detail {

inline constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";

Blob decompress_file(const Blob& file, std::string_view name, const Limits& limits);

/// The start of what the start of such a file decompresses to; empty if it is damaged.
std::string decompress_start(Bytes start);

}  // namespace cuload::detail
