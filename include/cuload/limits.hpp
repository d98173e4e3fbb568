#pragma once

#include <cstddef>

namespace cuload {

/// Bounds on what is read from a file. Past one, reading stops with `Cause::too_large`.
struct Limits {
    std::size_t file_bytes = std::size_t{4} << 30;
    /// One fatbin entry, decompressed.
    std::size_t entry_bytes = std::size_t{1} << 30;
    /// All the entries of a file, decompressed. Only a few are in memory at a time.
    std::size_t expanded_bytes = std::size_t{64} << 30;
    /// Fatbin entries in one file.
    std::size_t entries = 1'000'000;
    /// Braces within braces in PTX, and archives within archives.
    std::size_t nesting = 256;
    std::size_t name_bytes = std::size_t{64} << 10;

    friend bool operator==(const Limits&, const Limits&) = default;
};

}  // namespace cuload
