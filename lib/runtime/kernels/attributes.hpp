#pragma once

#include "diagnose/launch_errors.hpp"
#include "runtime/binding.hpp"

// A kernel's attributes. All of these need its context to be current.

namespace cuload::detail {

KernelAttributes attributes_of(CUfunction function);

/// Raises the limit on dynamic shared memory to `bytes`, and never lowers it. Returns the limit now,
/// which is less than `bytes` if the device does not have that much.
std::int64_t allow_shared(CUfunction function, std::int64_t bytes);

/// What was set on a kernel, for its successor.
void copy_attributes(const LoadedKernel& from, const LoadedKernel& to, CUdevice device);

/// The threads in a block, as an `int` that cannot overflow.
int thread_total(const Dim& block) noexcept;

LaunchLimits read_limits(const KernelBinding& kernel, const Launch& launch);

}  // namespace cuload::detail
