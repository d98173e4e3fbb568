#include "names/manglings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// How long the code at the start is, where it has a number in it that is not the length of a name.
std::size_t numbered_code(std::string_view rest) {
    const auto through = [&](std::size_t from, std::string_view digits, std::string_view last) -> std::size_t {
        const std::size_t end = rest.find_first_not_of(digits, from);
        return end != npos && contains(last, rest.substr(end, 1)) ? end + 1 : 0;
    };
    constexpr std::string_view decimal = "0123456789";
    if (starts_with_any(rest, {"DF", "Dv", "Ut", "fp"})) return through(2, decimal, "_b");
    if (starts_with_any(rest, {"A", "T"})) return through(1, decimal, "_");
    if (rest.starts_with('S')) return through(1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", "_");
    const bool literal = rest.size() > 2 && rest[0] == 'L' && rest[1] >= 'a';
    return literal ? through(2, "0123456789abcdefn", "E") : 0;
}

/// The symbol with its names blanked, so that codes can be searched for. Each reference to an earlier part becomes a
/// name of the same length too, so that any part can be demangled by itself.
std::string skeleton_of(std::string_view symbol) {
    std::string skeleton{symbol};
    for (std::size_t at = 0; at < symbol.size();) {
        const std::string_view rest = symbol.substr(at);
        std::size_t length = numbered_code(rest);
        if (length > 1 && length <= 10 && contains("ST", rest.substr(0, 1))) {
            skeleton[at] = static_cast<char>('0' + length - 1);
            std::fill_n(&skeleton[at + 1], length - 1, rest[0] == 'S' ? '$' : 'x');
        }
        if (const auto letters = length == 0 ? leading_number<unsigned>(rest) : std::nullopt) {
            const std::size_t digits = std::to_string(*letters).size();
            length = std::min(digits + *letters, rest.size());
            std::fill_n(&skeleton[at + digits], length - digits, 'x');
        }
        at += std::max<std::size_t>(length, 1);
    }
    return skeleton;
}

/// The length of the type or the expression that `rest` starts with, as the demangler sees it; 0 if there is none.
std::size_t extent_of(std::string_view rest, bool is_expression, Demangler demangle) {
    constexpr std::size_t longest = 2000;
    for (std::size_t length = 1; length <= std::min(rest.size(), longest); ++length) {
        const std::string part{rest.substr(0, length)};
        if (rest.substr(length).starts_with('I')) continue;  // its template arguments follow
        if (demangle(is_expression ? "_Z1fIX" + part + "EE" : "_Z1fIP" + part + "E")) return length;
    }
    return 0;
}

std::string without_placeholders(std::string name) {
    for (std::size_t at = name.find('$'); at != npos; at = name.find('$', at + 1)) {
        const std::size_t end = std::min(name.find_first_not_of('$', at), name.size());
        if (at > 0 && !is_word_char(name[at - 1]) && !is_word_char(name[end])) name.replace(at, end - at, "auto");
    }
    return replace_all(replace_all(name, "decimal64", "_Float16"), "decimal32", "__bf16");
}

}  // namespace

std::optional<std::string> demangle_modern(std::string symbol, Demangler demangle) {
    constexpr int most_cuts = 32;
    std::string skeleton = skeleton_of(symbol);
    const auto replace = [&](std::size_t at, std::size_t length, std::string_view text) {
        for (std::string* const each : {&symbol, &skeleton})
            *each = fmt::format("{}{}{}", each->substr(0, at), text, each->substr(std::min(at + length, each->size())));
    };
    // Two types that device code cannot have stand in.
    for (std::size_t at = skeleton.find("DF16"); at != npos; at = skeleton.find("DF16"))
        replace(at, 5, skeleton[at + 4] == 'b' ? "Df" : "Dd");

    std::size_t first_cut = npos;
    for (int cuts = 0; cuts < most_cuts; ++cuts) {
        const std::size_t at = std::min(
            {skeleton.find("Tk"), skeleton.find("Tn"), skeleton.find("Ty"), skeleton.find("Tp"), skeleton.find('Q')});
        if (at == npos) break;
        const bool constraint = skeleton[at] == 'Q';
        const std::size_t start = at + (constraint ? 1 : 2);
        const bool bare = !constraint && (skeleton[at + 1] == 'y' || skeleton[at + 1] == 'p');
        std::size_t length = bare ? 0 : extent_of(std::string_view{skeleton}.substr(start), constraint, demangle);
        if (!bare && length == 0 && !constraint) return std::nullopt;
        // A constraint that cannot be read is the last of its template's arguments, and the parameters are given up.
        if (!bare && length == 0) replace(at, symbol.size(), symbol.starts_with("_ZN") ? "EE" : "E");
        if (bare || length != 0) replace(at, start - at + length, "");
        if (length > 2) first_cut = std::min(first_cut, at);
    }
    // What was cut out counted among the parts that later ones refer to by number.
    for (std::size_t at = skeleton.find('$', first_cut); at != npos; at = skeleton.find('$', at + 1)) {
        symbol[at] = '$';
        symbol[at - 1] = skeleton[at - 1];
    }
    const std::optional<std::string> name = demangle(symbol);
    return name ? std::optional{without_placeholders(*name)} : std::nullopt;
}

std::optional<std::string> demangle_rust(std::string_view symbol) {
    std::string_view rest = symbol.substr(symbol.starts_with("_RI") ? 3 : 2);
    std::size_t parts = 1;
    for (; rest.size() > 2 && rest[0] == 'N'; ++parts) rest.remove_prefix(2);
    if (!rest.starts_with('C')) return std::nullopt;
    rest.remove_prefix(1);

    std::vector<std::string> path;
    while (path.size() < parts) {
        if (rest.starts_with('s')) rest = after(rest, "_");  // it tells apart crates and items of one name
        const std::optional<std::size_t> length = leading_number<std::size_t>(rest);
        rest.remove_prefix(std::min(rest.find_first_not_of("0123456789"), rest.size()));
        if (rest.starts_with('_')) rest.remove_prefix(1);
        if (!length || *length == 0 || *length > rest.size()) return std::nullopt;
        path.emplace_back(rest.substr(0, *length));
        rest.remove_prefix(*length);
    }
    return join(path, "::");
}

}  // namespace cuload::detail
