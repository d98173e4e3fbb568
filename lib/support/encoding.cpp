#include "support/encoding.hpp"

#include <utf8.h>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

using namespace std::string_view_literals;

enum class ByteOrder { little, big };

/// Text that is not valid in that encoding stays as it is, for its reader to refuse.
template <class Unit>
Decoded from_wide(const Blob& blob, ByteOrder order) try {
    std::basic_string<Unit> units(blob.size() / sizeof(Unit), 0);
    for (std::size_t i = 0; i < units.size() * sizeof(Unit); ++i) {
        const std::size_t place = order == ByteOrder::little ? i % sizeof(Unit) : sizeof(Unit) - 1 - i % sizeof(Unit);
        units[i / sizeof(Unit)] |= static_cast<Unit>(std::to_integer<Unit>(blob.bytes()[i]) << 8 * place);
    }
    if (units.starts_with(0xfeff)) units.erase(0, 1);
    if constexpr (sizeof(Unit) == 2)
        return {Blob::copy_of(utf8::utf16to8(units)), "UTF-16 encoding"};
    else
        return {Blob::copy_of(utf8::utf32to8(units)), "UTF-32 encoding"};
} catch (const utf8::exception&) {
    return {blob, {}};
}

}  // namespace

Decoded decode_text(const Blob& blob) {
    const std::string_view data = blob.text();
    if (data.starts_with("\xef\xbb\xbf")) return {blob.share(blob.bytes().subspan(3)), "a byte order mark"};
    if (data.starts_with("\xff\xfe\0\0"sv)) return from_wide<char32_t>(blob, ByteOrder::little);
    if (data.starts_with("\0\0\xfe\xff"sv)) return from_wide<char32_t>(blob, ByteOrder::big);
    // Without a mark, UTF-16 shows in the zero half of each ASCII character.
    const auto zeros_from = [&](std::size_t at) {
        return data.size() >= 4 && data[at] == 0 && data[at + 2] == 0 && data[1 - at] != 0 && data[3 - at] != 0;
    };
    if (data.starts_with("\xff\xfe") || zeros_from(1)) return from_wide<char16_t>(blob, ByteOrder::little);
    if (data.starts_with("\xfe\xff") || zeros_from(0)) return from_wide<char16_t>(blob, ByteOrder::big);
    return {blob, {}};
}

std::string_view without_terminator(std::string_view text) noexcept {
    return text.substr(0, text.find_first_of("\0\x1a"sv, text.find_last_not_of("\0\x1a \t\r\n"sv) + 1));
}

std::string with_unix_line_ends(std::string_view text) {
    // CR CR LF is what comes of converting twice.
    return replace_all(replace_all(replace_all(text, "\r\r\n", "\n"), "\r\n", "\n"), "\r", "\n");
}

}  // namespace cuload::detail
