#pragma once

#include "image/image_data.hpp"

// Finding the statements of large PTX takes longer than all the rest of a warm start, so the cache remembers them.

namespace cuload::detail {

/// Below this many bytes, reading the text is quicker than asking the cache.
inline constexpr std::size_t worth_remembering = std::size_t{256} << 10;

/// Gives large PTX its outline from the cache, or else reads it and stores that.
void remember_outline(const Image& ptx);

/// The image of a file whose outline the cache has. Such a file needs no cleaning, and is not looked through.
std::optional<Image> find_outlined(const std::string& file, const Limits& limits, unsigned threads);

}  // namespace cuload::detail
