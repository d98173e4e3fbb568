#pragma once

#include "offline/library_verdict.hpp"

namespace cuload::detail {

/// One verdict for all the files below a folder. Each name in `terms.require` must be in one of them.
FileVerdict judge_folder(const Path& folder, const Target& target, const LoadOptions& options, const Terms& terms,
                         const ProgressCallback& progress);

}  // namespace cuload::detail
