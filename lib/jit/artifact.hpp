#pragma once

#include <optional>

#include "image/image_data.hpp"
#include "support/hash.hpp"

namespace cuload::detail {

/// A path that a build looked at, and what was there.
struct Dependency {
    std::string path;
    /// Empty if there was no such file.
    std::optional<Digest> content;

    static Dependency of(std::string path);
    bool is_current() const { return of(path) == *this; }
    friend bool operator==(const Dependency&, const Dependency&) = default;
};

/// The product of one compile or link, as the cache keeps it.
struct Artifact {
    Blob code{};
    BuildRecord record{};
    /// Inputs that the key could not cover because only the compiler found them. Checked on every hit.
    std::vector<Dependency> dependencies{};
    bool cacheable = true;
};

/// The image of an artifact, which takes over the records of the images that it was made from.
Image to_image(Artifact artifact, std::string_view name, Producer producer, std::span<const Image> inputs = {});

/// A cache entry; docs/cache-and-limits.md gives the format.
std::string encode_entry(const Artifact& artifact, const Digest& key);
/// Empty for an entry that is damaged, of another format version, or for another key.
std::optional<Artifact> decode_entry(const Blob& entry, const Digest& key);

}  // namespace cuload::detail
