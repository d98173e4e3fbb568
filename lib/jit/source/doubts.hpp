#pragma once

#include "jit/source/own_code.hpp"

namespace cuload::detail {

/// The places where NVRTC may give the code another meaning than nvcc does, and would show no sign of it.
/// What it does show, `ignored_by_nvrtc` reads from its log.
std::vector<Remark> doubts_about(const OwnCode& own);

}  // namespace cuload::detail
