#pragma once

#include <cuload/image.hpp>
#include <span>

#include "runtime/instance.hpp"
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

/// One step for each variable that the source names in either image, into which the steps point.
/// Names in `reset` that the new image lacks are passed over.
std::vector<CarryStep> plan_carry(const Image& old_image, const Image& new_image, std::span<const std::string> reset);

/// Whether a variable's type leaves room for an address.
bool may_hold_address(const Variable& variable) noexcept;

/// Ordered by how sure it is that a value is stale.
enum class Aim {
    elsewhere,
    /// Either an end pointer, or the start of whatever was allocated next.
    just_past,
    inside,
};

/// Where the aligned words of `value` point, relative to the ranges, which are sorted.
Aim aim_of(Bytes value, std::span<const AddressRange> ranges) noexcept;

/// As far as both are known.
bool has_changed_type(const Variable& from, const Variable& to);

}  // namespace cuload::detail
