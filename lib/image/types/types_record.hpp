#pragma once

#include "image/types/module_types.hpp"
#include "support/bytes.hpp"

// The compiler's types as an image stores them: in one variable, as an annotation's are.

namespace cuload::detail {

/// The variable, as a line of PTX.
std::string declare_record(const Variable& record);
/// The same in CUDA C++.
std::string define_record(const Variable& record);

/// The variable that holds these bytes of a record.
Variable record_of_bytes(Bytes bytes);

Variable encode_types(const ModuleTypes& types);
/// Empty if the variable is not such a record, or is damaged.
std::optional<ModuleTypes> decode_types(const Variable& record);

}  // namespace cuload::detail
