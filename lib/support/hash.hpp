#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/bytes.hpp"

namespace cuload::detail {

/// XXH3, 128 bits.
struct Digest {
    std::uint64_t low = 0;
    std::uint64_t high = 0;

    std::string hex() const;
    friend bool operator==(const Digest&, const Digest&) = default;
};

/// Longer data is hashed a block at a time and the digests are chained, so that threads can share the work.
inline constexpr std::size_t hash_block_bytes = std::size_t{64} << 10;

Digest hash(Bytes bytes) noexcept;
Digest chain(const Digest& so_far, const Digest& next_block) noexcept;

/// Hashes a sequence of values so that different sequences cannot run together.
class Hasher {
public:
    Hasher& add(std::string_view text);
    Hasher& add(std::int64_t number);
    Hasher& add(const Digest& digest);

    Digest digest() const noexcept { return hash(to_bytes(parts_)); }

private:
    std::string parts_;
};

}  // namespace cuload::detail
