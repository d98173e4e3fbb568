#pragma once

#include "image/types/type.hpp"

namespace cuload::detail {

/// `scene` and `.lamps[2].power`. The path is empty for a name that has none.
struct MemberName {
    std::string_view variable;
    std::string_view path;
};

MemberName split_member_name(std::string_view name) noexcept;

/// A member or an element, described as if it were a variable of its own.
struct VariablePart {
    std::size_t offset = 0;
    Variable variable{};
};

/// An empty path gives the whole variable. Throws `not_found`, `out_of_range` or `invalid_argument`.
VariablePart part_of(const Variable& whole, std::string_view path, std::string_view image_name);

}  // namespace cuload::detail
