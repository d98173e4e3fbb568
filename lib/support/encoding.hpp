#pragma once

#include <string>

#include "support/bytes.hpp"

// Text as editors and shells save it.

namespace cuload::detail {

struct Decoded {
    Blob text;
    /// "UTF-16 encoding", or empty when the text needed no decoding.
    std::string_view encoding;
};

/// Removes a byte order mark, and turns UTF-16 and UTF-32 into UTF-8.
Decoded decode_text(const Blob& blob);

/// Without any NULs, or the end-of-file mark of DOS, at the end.
std::string_view without_terminator(std::string_view text) noexcept;

std::string with_unix_line_ends(std::string_view text);

}  // namespace cuload::detail
