#pragma once

#include <cstdint>
#include <string>

namespace cuload::detail {

/// Where the cache lives and how large it may grow, as the environment and `configure` say right now.
struct CacheFolder {
    bool enabled = false;
    /// What the user named, or the default.
    std::string root;
    /// The folder under it that is all ours. Entries of every format version share it, and so share the bound.
    std::string path;
    std::uint64_t max_bytes = 0;

    static CacheFolder current();

    /// Creates it, closed to other users. False if it cannot be had, or is somebody else's.
    bool prepare() const;

    /// After a write of `bytes`: removes the entries longest unused if the folder has outgrown its bound.
    void note_written(std::uint64_t bytes) const;
};

}  // namespace cuload::detail
