#pragma once

#define CULOAD_API __attribute__((visibility("default")))

// The driver's opaque handles. The runtime API uses the same structs, so its handles pass as they are.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;
struct CUlaunchAttribute_st;
struct cudaLaunchAttribute_st;
// NOLINTEND(readability-identifier-naming)

namespace cuload {

/// A `CUstream` or a `cudaStream_t`. Null is the legacy default stream.
using Stream = CUstream_st*;

}  // namespace cuload
