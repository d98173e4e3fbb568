#pragma once

#include "image/types/type.hpp"

namespace cuload::detail {

struct LayoutRecord {
    /// One, unless they are a kernel's parameters.
    std::vector<TypeRef> types{};
    bool of_kernel = false;
};

/// An annotation records only the size of an array and the type of its elements, so its rows are run together.
TypeRef filling(std::size_t size, const TypeRef& element);

/// Empty if the variable is not a record in a format that this release knows.
std::optional<LayoutRecord> decode_record(const Variable& record);

}  // namespace cuload::detail
