#include "support/hash.hpp"

#include <fmt/core.h>

#include <vector>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace cuload::detail {

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest hash(Bytes bytes) noexcept {
    const XXH128_hash_t value = XXH3_128bits(bytes.data(), bytes.size());
    return {value.low64, value.high64};
}

Digest hash_stream(const Callback<std::size_t(std::span<std::byte>)>& read) {
    std::vector<std::byte> buffer(std::size_t{64} << 10);  // stays in the processor's cache
    XXH3_state_t state{};
    XXH3_128bits_reset(&state);
    while (const std::size_t size = read(buffer)) XXH3_128bits_update(&state, buffer.data(), size);
    const XXH128_hash_t value = XXH3_128bits_digest(&state);
    return {value.low64, value.high64};
}

Hasher& Hasher::add(std::string_view text) { return add(hash(to_bytes(text))); }

Hasher& Hasher::add(std::int64_t number) { return add(Digest{static_cast<std::uint64_t>(number), 0}); }

Hasher& Hasher::add(const Digest& digest) {
    parts_ += as_text(std::as_bytes(std::span{&digest, 1}));
    return *this;
}

}  // namespace cuload::detail
