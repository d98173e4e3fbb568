#pragma once

#include "image/image_data.hpp"

namespace cuload::detail {

inline constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
/// That of the struct which nvcc's runtime passes in place of a fatbin.
inline constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";

/// Reads the headers of the fatbin at the start of `blob`. Nothing is decompressed.
ImageContent read_fatbin(const Blob& blob, std::string_view name, const Limits& limits);

/// One fatbin with every entry of these images, as `fatbinary` writes it without compression.
Blob write_fatbin(std::span<const Image> images);

/// PTX or a cubin. Other kinds are opaque, and come back as a fatbin of that one entry.
ImageContent extract_entry(const ImageContent& fatbin, std::size_t index);

/// The image's bytes. PTX that has options goes back into a fatbin, the only form in which the driver takes them all.
Blob bytes_for_driver(const Image& code);

/// How many threads may decompress at once. Each holds an entry, and a library has some of a hundred megabytes.
unsigned extracting_threads();

}  // namespace cuload::detail
