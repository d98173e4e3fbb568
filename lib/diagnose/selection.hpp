#pragma once

#include <cuload/error.hpp>

#include "image/compatibility.hpp"
#include "image/image_data.hpp"

namespace cuload::detail {

enum class Purpose { load, link, link_lto };

/// Refuses a driver that predates the GPU, or cuload.
void check_target(const Target& target, std::string_view image_name);

/// The entry that suits `target` best, as an image of its own. If none does, says why for each.
Image select_code(const Image& image, const Target& target, Purpose purpose);

/// The PTX entry of a fatbin that suits `target` best, if any does.
std::optional<Image> select_ptx(const Image& image, const Target& target);

/// What to link for so that the result runs on `gpu`: that GPU or, where the linkers would not take a cubin for it,
/// the cubin's own architecture. An `a` or `f` input decides the variant. Refuses inputs that cannot share one.
Arch link_arch(std::span<const Image> codes, Arch gpu);

/// Under `strict`, refuses an image that had to be repaired to be read.
void refuse_repairs(const Image& image);

/// PTX whose `.version` is newer than `reader` ("driver 535 (CUDA 12.2)") takes.
Error ptx_too_new(const Image& ptx, std::string_view reader, Version readable, std::string_view why,
                  ErrorDetails details = {});

}  // namespace cuload::detail
