#pragma once

#include <cuload/compile.hpp>

#include "jit/dependency.hpp"

namespace cuload::detail {

/// `compile`, which also tells `read` of the user's headers, if that is not null.
Image compile_source(std::string_view source, std::string_view name, const CompileOptions& options,
                     DependencyList* read);

}  // namespace cuload::detail
