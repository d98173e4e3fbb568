#pragma once

#include "image/image_data.hpp"
#include "vendor/linkers.hpp"

namespace cuload::detail {

/// The symbols of one LTO-IR entry, which only nvJitLink can read. Empty if this nvJitLink cannot list them:
/// before 13.0 it cannot for code with undefined symbols.
std::optional<Symbols> lto_symbols(const Image& lto);

/// One entry as a linker takes it.
LinkItem link_item(const Image& code);

}  // namespace cuload::detail
