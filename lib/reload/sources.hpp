#pragma once

#include <cuload/load_options.hpp>

#include "jit/artifact.hpp"

namespace cuload::detail {

/// The files, every header that they could include, and the places where one could appear, each with its
/// contents now. `opened` adds headers that a compiler was seen to open. The toolkit's own are left out.
std::vector<Dependency> snapshot_sources(const std::vector<Path>& files, const CompileOptions& options,
                                         const std::vector<std::string>& opened);

}  // namespace cuload::detail
