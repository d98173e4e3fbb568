#include "support/encoding.hpp"

#include "support/text.hpp"

namespace cuload::detail {
namespace {

using namespace std::string_view_literals;

enum class ByteOrder { little, big };

void append_utf8(std::string& text, char32_t code) {
    if (code < 0x80) {
        text += static_cast<char>(code);
        return;
    }
    const unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
    text += static_cast<char>(0xff80U >> following | code >> 6 * following);
    for (unsigned i = following; i-- > 0;) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

Decoded from_wide(std::string_view data, std::size_t width, ByteOrder order) {
    std::string text;
    char32_t high_half = 0;
    for (std::size_t at = 0; at + width <= data.size(); at += width) {
        char32_t code = 0;
        for (std::size_t i = 0; i < width; ++i) {
            code = code << 8 | static_cast<unsigned char>(data[at + (order == ByteOrder::big ? i : width - 1 - i)]);
        }
        if (code >= 0xd800 && code < 0xdc00) {
            high_half = code - 0xd800;
        } else if (code >= 0xdc00 && code < 0xe000) {
            append_utf8(text, 0x10000 + (high_half << 10) + (code - 0xdc00));
        } else if (code != 0xfeff || at != 0) {
            append_utf8(text, code);
        }
    }
    return {Blob::copy_of(text), width == 2 ? "UTF-16 encoding" : "UTF-32 encoding"};
}

}  // namespace

Decoded decode_text(const Blob& blob) {
    const std::string_view data = blob.text();
    if (data.starts_with("\xef\xbb\xbf")) return {blob.share(blob.bytes().subspan(3)), "a byte order mark"};
    if (data.starts_with("\xff\xfe\0\0"sv)) return from_wide(data, 4, ByteOrder::little);
    if (data.starts_with("\0\0\xfe\xff"sv)) return from_wide(data, 4, ByteOrder::big);
    // Without a mark, UTF-16 shows in the zero half of each ASCII character.
    const auto zeros_from = [&](std::size_t at) {
        return data.size() >= 4 && data[at] == 0 && data[at + 2] == 0 && data[1 - at] != 0 && data[3 - at] != 0;
    };
    if (data.starts_with("\xff\xfe") || zeros_from(1)) return from_wide(data, 2, ByteOrder::little);
    if (data.starts_with("\xfe\xff") || zeros_from(0)) return from_wide(data, 2, ByteOrder::big);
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
