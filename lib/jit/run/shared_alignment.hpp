#pragma once

#include "diagnose/link_errors.hpp"

namespace cuload::detail {

/// Refuses a link in which a kernel's dynamic shared memory starts at a lesser alignment than its source asks for.
/// The linkers put it straight after the static part, rounded up to 16 bytes.
void check_shared_alignment(std::span<const LinkUnit> units, const Blob& linked);

}  // namespace cuload::detail
