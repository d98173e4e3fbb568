#pragma once

#include <cuload/plugin.hpp>
#include <functional>

#include "support/bytes.hpp"

// What becomes of each member of a variable that cannot be carried whole. Nothing here needs a GPU.

namespace cuload::detail {

/// Members are named in full, with `[]` for every element of an array: `scene.lamps[].power`.
struct MemberChanges {
    std::vector<ReloadEvent::Reset> reset{};
    std::vector<std::string> added{};
    std::vector<std::string> dropped{};
    bool keeps_any = false;
};

/// Why a member's value is of no use to the new code, or empty.
using Staleness = std::function<std::string_view(Bytes value, const Type& type)>;

/// Copies each member and element that keeps its name, its type and its initial value into `new_value`, which starts as
/// the new initial value. Both variables must have a `type`.
MemberChanges move_members(const Migration& migration, Bytes old_initial, const std::string& name,
                           const Staleness& staleness);

}  // namespace cuload::detail
