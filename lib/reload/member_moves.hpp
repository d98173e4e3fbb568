#pragma once

#include <cuload/plugin.hpp>
#include <functional>

#include "support/bytes.hpp"

// What becomes of each member of a variable whose type has changed. Nothing here needs a GPU.

namespace cuload::detail {

/// Members are named in full, with `[]` for every element of an array: `scene.lamps[].power`.
struct MemberChanges {
    std::vector<ReloadEvent::Reset> reset{};
    std::vector<std::string> added{};
    std::vector<std::string> dropped{};
    /// Those that were kept although their initial value is another now.
    std::vector<std::string> edited{};
    bool keeps_any = false;
};

/// Copies each member and element that keeps its name and type into `new_value`, which starts as the initial value.
/// `is_stale` says whether some bytes point at what the reload frees. Both variables must have a `type`.
MemberChanges move_members(const Migration& migration, const std::string& name,
                           const std::function<bool(Bytes)>& is_stale);

}  // namespace cuload::detail
