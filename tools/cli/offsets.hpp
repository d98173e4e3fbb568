#pragma once

#include <cuload/symbols.hpp>
#include <map>

namespace cli {

/// Writes the `Offsets` of `cuload::WithOffsets` for an embedded header.
class OffsetChecks {
public:
    /// The type of a name, or of a parameter, with the checks that this layout calls for.
    std::string checked(const std::string& plain_type, const cuload::Layout& layout);
    /// They must come before the names.
    std::string definitions() const;

private:
    /// The struct that checks these scalars, whose names are relative to one member. Empty if it would check nothing.
    std::string struct_for(const std::vector<cuload::Field>& scalars, const std::string& path);

    /// By their bodies, so that a type which is used twice is written once.
    std::map<std::string, std::string> names_;
    std::string text_;
};

}  // namespace cli
