#pragma once

#include <cuload/image.hpp>
#include <functional>
#include <span>

#include "image/types/type.hpp"
#include "runtime/instance.hpp"
#include "support/bytes.hpp"

// What becomes of each variable in a reload. Nothing here needs a GPU.

namespace cuload::detail {

struct CarryStep {
    /// What is to be carried keeps all that is neither edited nor stale.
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

/// As far as both are known.
bool has_changed_type(const Variable& from, const Variable& to);
/// Whether new code can use the old variable's storage. A constant lies in a bank that belongs to its module.
bool can_stay(const Variable& from, const Variable& to);

/// Why the bytes of a function's static may mean something else to edited code, with the way out; or empty.
std::string_view doubt_about_static(const Variable& variable, const Image& image);

/// Whether a variable's type leaves room for an address.
bool may_hold_address(const Variable& variable) noexcept;

/// Whether an aligned word of `value` points into one of the ranges, which are sorted, or just past one. Such an end
/// may be the start of something else, which `is_start` tells.
bool points_into(Bytes value, std::span<const AddressRange> ranges, const std::function<bool(std::uint64_t)>& is_start);

/// What of its code's own a value of some type has in it, or reaches through its pointers.
struct CodeReach {
    bool functions = false;
    bool virtual_tables = false;
    /// It has a pointer to what is not known.
    bool unknown = false;
};

CodeReach reach_of(const Type& type);

}  // namespace cuload::detail
