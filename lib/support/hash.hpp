#pragma once

#include <cstdint>
#include <cuload/callback.hpp>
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

Digest hash(Bytes bytes) noexcept;

/// The `hash` of all that `read` gives, until it gives nothing. It fills the buffer that it is passed.
Digest hash_stream(const Callback<std::size_t(std::span<std::byte>)>& read);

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
