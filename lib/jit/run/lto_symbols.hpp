#pragma once

#include "cuda/linkers.hpp"
#include "image/image_data.hpp"

namespace cuload::detail {

/// A cubin with all the symbols of one LTO-IR entry, which only nvJitLink can read. It is for listing, and must
/// not be run. Empty if this nvJitLink cannot make one: before 13.0 it cannot for code with undefined symbols.
std::optional<Image> lto_listing(const Image& lto, bool cache);

/// Whether that is worth trying. A linker without -r fails on LTO-IR that needs another input, and may complain on
/// standard error.
bool can_list_lto(bool alone);

/// One entry as a linker takes it.
LinkItem link_item(const Image& code);

}  // namespace cuload::detail
