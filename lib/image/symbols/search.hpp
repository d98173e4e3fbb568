#pragma once

#include <cuload/library.hpp>
#include <functional>

#include "image/image_data.hpp"

namespace cuload::detail {

/// Runs `job` for each image on all cores, and reports the progress.
void for_each_image(std::size_t count, const ProgressCallback& progress, const std::function<void(std::size_t)>& job);

/// The number of the image that has all of these names. The copies that a template leaves in many images
/// are no ambiguity: the first that has code for `gpu` is taken.
std::size_t image_named_by(const std::vector<Image>& images, std::span<const std::string> names,
                           std::optional<Arch> gpu, const ProgressCallback& progress = {});

}  // namespace cuload::detail
