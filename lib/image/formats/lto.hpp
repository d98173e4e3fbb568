#pragma once

#include "image/image_data.hpp"

namespace cuload::detail {

inline constexpr std::string_view lto_magic = "\xed\x43\x4e\x7f";

/// Raw LTO-IR, as NVRTC and `nvcc -ltoir` write it. Only its architecture can be read; the rest is scrambled.
ImageContent read_lto(const Blob& blob, std::string_view name, const Limits& limits);

}  // namespace cuload::detail
