#pragma once

#include <cstddef>
#include <functional>

namespace cuload::detail {

/// `requested` if it is not 0, or else `CULOAD_THREADS`, or else the CPUs in the affinity mask.
unsigned thread_count(unsigned requested);

/// Runs `job(0)` to `job(count - 1)` on up to `threads` threads, the caller's among them. After a job throws
/// no more are started, and the exception with the lowest index is rethrown.
void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& job);

}  // namespace cuload::detail
