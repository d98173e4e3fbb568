#include "support/reader.hpp"

#include <bit>

#include "support/error.hpp"

namespace cuload::detail {

static_assert(std::endian::native == std::endian::little, "CUDA has no big-endian hosts");

Reader Reader::part(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
    if (offset > bytes_.size() || size > bytes_.size() - offset) {
        damaged(fmt::format("it is cut short or overwritten: {} takes {} bytes from offset {}, but the data ends at {}",
                            what, size, offset, bytes_.size()));
    }
    return {bytes_.subspan(offset, size), name_};
}

std::uint64_t Reader::next_leb128(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const std::uint64_t byte = next<std::uint8_t>();
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return is_signed && byte >= 0x40 ? value | ~std::uint64_t{0x7f} << shift : value;
    }
    damaged("a number has more than 64 bits");
}

std::string_view Reader::string_at(std::uint64_t offset) const {
    const std::string_view text = as_text(bytes_);
    const std::size_t end = text.find('\0', offset);
    if (end == std::string_view::npos) damaged("a name lies outside its string table");
    return text.substr(offset, end - offset);
}

void Reader::damaged(std::string_view why) const {
    fail(Cause::damaged, fmt::format("{} is damaged: {}", name_, why),
         "copy or build it again, in binary mode; for data in memory, pass its whole size and not strlen()");
}

}  // namespace cuload::detail
