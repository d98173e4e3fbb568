#pragma once

#include <cuload/compile.hpp>

#include "source/scan/includes.hpp"

namespace cuload::detail {

/// The headers that a compiler is given in memory: the user's, and then cuload's own, so that none need be installed.
/// NVRTC has no C or C++ library, so it also gets those in `stand_ins`, except where one would hide a real file.
std::vector<Header> headers_for(Compiler compiler, const CompileOptions& options, const IncludeScan& scan);

}  // namespace cuload::detail
