#pragma once

#include <cstdint>
#include <cuload/detail/api.hpp>
#include <string>

namespace cuload {

struct CacheInfo {
    bool enabled = false;
    std::string directory{};
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
    std::uint64_t max_bytes = 0;
};

CULOAD_API CacheInfo cache_info();

/// Removes the cache's own files and no others. Safe while other processes use it.
CULOAD_API void clear_cache();

}  // namespace cuload
