#pragma once

#include <cuload/path.hpp>
#include <optional>

namespace cuload {

/// What the environment's variables say, for a library that may not change them. A variable that is set wins.
struct Configuration {
    /// As `CULOAD_TOOLKIT`: a toolkit's root, a folder that has NVRTC in it, or "none".
    Path toolkit{""};
    /// As `CULOAD_CACHE_DIR`.
    Path cache_directory{""};
    /// As `CULOAD_CACHE`.
    std::optional<bool> cache{};
    /// The folder `nvidia` of a Python environment, for when no toolkit is named. Wheels that have nvcc come before the
    /// system's toolkits, and other wheels come before those that lack it too.
    Path wheels{""};
};

/// Sets the fields that are given, for the whole process. A relative path starts from the working directory of now.
/// Throws `invalid_argument` once any call has needed the toolkit or the cache.
CULOAD_API void configure(const Configuration& configuration);

}  // namespace cuload
