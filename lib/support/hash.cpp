#include "support/hash.hpp"

#include <fmt/core.h>

#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cuload::detail {

namespace {

Digest hash_block(Bytes bytes) noexcept {
    const XXH128_hash_t value = XXH3_128bits(bytes.data(), std::min(bytes.size(), hash_block_bytes));
    return {value.low64, value.high64};
}

}  // namespace

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest hash(Bytes bytes) noexcept {
    Digest digest = hash_block(bytes);
    for (std::size_t at = hash_block_bytes; at < bytes.size(); at += hash_block_bytes) {
        digest = chain(digest, hash_block(bytes.subspan(at)));
    }
    return digest;
}

Digest chain(const Digest& so_far, const Digest& next_block) noexcept {
    const Digest both[] = {so_far, next_block};
    return hash_block(std::as_bytes(std::span{both}));
}

Hasher& Hasher::add(std::string_view text) { return add(hash(to_bytes(text))); }

Hasher& Hasher::add(std::int64_t number) { return add(Digest{static_cast<std::uint64_t>(number), 0}); }

Hasher& Hasher::add(const Digest& digest) {
    parts_ += as_text(std::as_bytes(std::span{&digest, 1}));
    return *this;
}

}  // namespace cuload::detail
