#pragma once

#include <cuload/limits.hpp>
#include <string>

#include "support/bytes.hpp"

// A whole file that was compressed with zstd, as Cycles ships its kernels.

namespace cuload::detail {

/// pzstd starts with a frame that is skipped.
inline bool is_zstd(std::string_view start) noexcept {
    return start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18");
}

Blob decompress_file(const Blob& file, std::string_view name, const Limits& limits);

/// The start of what the start of such a file decompresses to; empty if it is damaged.
std::string decompress_start(Bytes start);

}  // namespace cuload::detail
