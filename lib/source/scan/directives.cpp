#include "source/scan/directives.hpp"

#include <algorithm>
#include <optional>

#include "source/scan/tokens.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view blanks = " \t\f\v";

std::string_view without_leading_blanks(std::string_view text) {
    while (true) {
        text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
        if (!text.starts_with("/*")) return text;
        text = after(text.substr(2), "*/");
    }
}

std::string_view without_trailing_blanks(std::string_view text) {
    while (true) {
        text = text.substr(0, text.find_last_not_of(blanks) + 1);
        const std::size_t comment = text.ends_with("*/") ? text.rfind("/*") : npos;
        if (comment == npos) return text;
        text = text.substr(0, comment);
    }
}

/// What precedes the `#` that `text` ends in, in any of its spellings.
std::optional<std::string_view> before_hash(std::string_view text) {
    text = without_trailing_blanks(text);
    for (const std::string_view hash : {"#", "%:", "?\?="}) {
        if (text.ends_with(hash)) return without_trailing_blanks(text.substr(0, text.size() - hash.size()));
    }
    return std::nullopt;
}

bool is_line_start(std::string_view before) {
    return before.empty() || before.ends_with('\n') || before.ends_with('\r');
}

std::string_view past_word(std::string_view text) {
    while (!text.empty() && is_word_char(text.front())) text.remove_prefix(1);
    return without_leading_blanks(text);
}

std::optional<Directives::Name> name_at(std::string_view text) {
    if (!text.starts_with('"') && !text.starts_with('<')) return std::nullopt;
    const bool quoted = text.starts_with('"');
    const std::size_t end = text.find_first_of(quoted ? "\"\n" : ">\n", 1);
    return Directives::Name{std::string{text.substr(1, end - 1)}, quoted};
}

void read_includes(std::string_view text, std::string_view keyword, Directives& found) {
    for (std::size_t at = text.find(keyword); at != npos; at = text.find(keyword, at + 1)) {
        const std::string_view before = text.substr(0, at);
        const std::optional<std::string_view> line = before_hash(before);
        std::string_view rest = past_word(text.substr(at));
        // Libraries wrap __has_include in macros such as _CCCL_HAS_INCLUDE.
        const bool test = (before.ends_with("_has_") || before.ends_with("_HAS_")) && rest.starts_with('(');
        if (!line && !test) continue;
        if (test) rest = without_leading_blanks(rest.substr(1));
        if (auto name = name_at(rest)) {
            found.headers.push_back(*std::move(name));
        } else if (test) {
            found.tests_by_macro |= before.ends_with("__has_");
        } else {
            found.includes_by_macro |= is_line_start(*line);
        }
    }
}

bool has_word(std::string_view text, std::string_view word) {
    for (std::size_t at = text.find(word); at != npos; at = text.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || !is_word_char(text[at - 1])) && (end == text.size() || !is_word_char(text[end]))) return true;
    }
    return false;
}

bool has_line_directive(std::string_view text) {
    for (std::size_t at = text.find('#'); at != npos; at = text.find('#', at + 1)) {
        const std::string_view rest = without_leading_blanks(text.substr(at + 1));
        if (!rest.starts_with("line") && (rest.empty() || !is_digit(rest.front()))) continue;
        if (is_line_start(without_trailing_blanks(text.substr(0, at)))) return true;
    }
    return false;
}

}  // namespace

Directives read_directives(std::string_view source) {
    const std::string text = replace_all(replace_all(source, "\\\r\n", ""), "\\\n", "");
    const std::string_view all = text;
    Directives found;
    for (const std::string_view keyword : {"include", "INCLUDE", "import", "embed"}) read_includes(all, keyword, found);
    for (std::size_t at = all.find("define"); at != npos; at = all.find("define", at + 1)) {
        if (!before_hash(all.substr(0, at))) continue;
        if (auto name = name_at(past_word(past_word(all.substr(at))))) found.macro_values.push_back(*std::move(name));
    }
    found.renumbers_lines = has_line_directive(all);
    found.reads_clock = contains(all, "__TIME__") || contains(all, "__DATE__") || contains(all, "__TIMESTAMP__");
    found.may_need_specific_target = has_word(all, "asm") || contains(all, "__asm") || contains(all, "cuda/ptx") ||
                                     contains(all, "cuda::ptx") || contains(all, "__CUDA_ARCH_FEAT") ||
                                     contains(all, "_HAS_FEATURE__") || contains(all, "_SPECIFIC");
    constexpr std::string_view tile = "__tile_global__";
    found.has_tile_kernel = contains(all, tile) && std::ranges::count(tokens_of(all, {}), tile, &Token::text) != 0;
    return found;
}

}  // namespace cuload::detail
