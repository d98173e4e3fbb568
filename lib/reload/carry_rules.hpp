#pragma once

#include <cstdint>
#include <cuload/image.hpp>

#include "support/bytes.hpp"

// What becomes of each variable in a reload. Nothing here needs a GPU.

namespace cuload::detail {

struct CarryStep {
    enum class Action { carry, migrate, reset, add, drop };

    Action action;
    /// Null for an add.
    const Variable* from;
    /// Null for a drop.
    const Variable* to;
    /// Why it is not simply carried.
    std::string_view reason{};
};

/// The steps point into the two images. Names in `reset` that the new image lacks are passed over.
std::vector<CarryStep> plan_carry(const Image& old_image, const Image& new_image, std::span<const std::string> reset);

/// Whether a variable's value is worth searching for addresses.
bool may_hold_address(const Variable& variable) noexcept;

struct AddressRange {
    std::uint64_t start;
    std::uint64_t size;
};

/// Whether any aligned word of `value` points into, or just past, one of the ranges, which are sorted.
bool points_into(Bytes value, std::span<const AddressRange> ranges) noexcept;

}  // namespace cuload::detail
