#pragma once

#include "image/image_data.hpp"

namespace cuload::detail::ptx {

/// The data as PTX that the driver takes, with its header read; empty if it is not PTX at all.
std::optional<ImageContent> read(const Blob& blob, std::string_view name, const Limits& limits);

/// The modules that lie as strings among other data. Fragments, and templates with a blank in their header, are left
/// out.
std::vector<ImageContent> search(const Blob& data, std::string_view name, const Limits& limits);

/// For text that is known to have come out of `read`, of which only the ends are looked at.
ImageContent read_clean(const Blob& text, std::string_view name, const Limits& limits);

}  // namespace cuload::detail::ptx
