#pragma once

#include <cuload/scope.hpp>

#include "image/types/type.hpp"

// What a caller takes a parameter or a variable for, in the terms of the device's own types.

namespace cuload::detail {

struct HostType {
    HostType(const TypeInfo& info);
    /// Throws `invalid_argument` for a text that `type_spelled` does not know.
    explicit HostType(std::string_view spelling);

    std::string name;
    /// A member whose length cannot be told is an array that reaches the next. One that cannot be looked into is
    /// opaque, and so is all that follows it.
    TypeRef type;
};

using HostSignature = std::vector<HostType>;

/// Of a list such as `const float*, int`.
HostSignature signature_spelled(std::string_view list);

struct HostVariable {
    /// Bytes, which view any variable.
    HostVariable() = default;
    HostVariable(const VariableType& type);
    /// As for `HostType`. It may end in `[]`.
    explicit HostVariable(std::string_view spelling);

    std::string name = "std::byte[]";
    /// The whole size or, where the length comes from the image, what it must be a multiple of.
    std::size_t size = 1;
    bool unbounded = true;
    /// Null for bytes.
    TypeRef element;
};

}  // namespace cuload::detail
