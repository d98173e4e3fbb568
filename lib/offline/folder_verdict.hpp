#pragma once

#include "offline/library_verdict.hpp"

namespace cuload::detail {

/// One verdict for all the files below a folder. Each name in `require` must be in one of them.
FileVerdict judge_folder(const Path& folder, const Target& target, const LoadOptions& options,
                         const std::vector<std::string>& require, const ProgressCallback& progress);

}  // namespace cuload::detail
