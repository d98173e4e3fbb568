#include "live/host_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Of macros and constants, and under the empty name all other statements.
using Definitions = std::multimap<std::string_view, Tokens>;

bool ends_statement(const Token& token) { return token.is_any({";", "{", "}"}); }

/// Directly, or through a macro that holds only qualifiers.
bool means(const OwnCode& own, const Token& token, std::initializer_list<std::string_view> words) {
    if (!own.macros.contains(token.text)) return token.is_any(words);
    return own.may_mean(token, words) && !own.may_mean(token, {";", "{", "}"});
}

/// Of a declaration, from one of its qualifiers on.
struct Declaration {
    /// Its last parentheses, which are a function's parameters.
    Tokens parameters;
    std::size_t head = 0;
    /// With its body or its semicolon.
    std::size_t length = 0;

    explicit Declaration(Tokens rest) {
        int depth = 0;
        for (std::size_t open = 0; head < rest.size() && (depth != 0 || !ends_statement(rest[head])); ++head) {
            if (rest[head] == "(" && depth++ == 0) open = head;
            if (rest[head] == ")" && --depth == 0) parameters = rest.subspan(open, head - open);
        }
        for (length = head; length < rest.size() && (length == head || depth > 0); ++length)
            depth += (rest[length] == "{" ? 1 : 0) - (rest[length] == "}" ? 1 : 0);
    }
};

/// Of a kernel only the parameters stay, and of a device lambda all that comes before its qualifier.
std::vector<Token> without_device_code(const OwnCode& own, std::vector<Tokens>& dropped) {
    const auto is_host = [&](const Token& each) { return means(own, each, {"__host__"}); };
    std::vector<Token> kept;
    std::size_t statement = 0;
    for (Tokens rest = own.code; !rest.empty();) {
        if (means(own, rest.front(), {"__global__", "__device__", "__constant__", "__managed__"})) {
            const Declaration declaration{rest};
            const bool is_lambda = !kept.empty() && kept.back() == "]";
            if (std::ranges::none_of(Tokens{kept}.subspan(is_lambda ? kept.size() : statement), is_host) &&
                std::ranges::none_of(rest.first(declaration.head), is_host)) {
                if (!is_lambda) kept.resize(statement);
                if (means(own, rest.front(), {"__global__"}))
                    kept.insert(kept.end(), declaration.parameters.begin(), declaration.parameters.end());
                statement = kept.size();
                dropped.push_back(rest.first(declaration.length));
                rest = rest.subspan(declaration.length);
                continue;
            }
        }
        kept.push_back(rest.front());
        if (ends_statement(rest.front())) statement = kept.size();
        rest = rest.subspan(1);
    }
    return kept;
}

/// The conditions and the packings, but for those inside device code.
std::vector<Token> directives_of(const OwnCode& own, std::span<const Tokens> device_code) {
    std::vector<Token> kept;
    for (const std::string& text : own.texts) {
        const std::vector<Token> tokens = tokens_of(text, {});
        bool counts = false;
        for (std::size_t i = 0; i < tokens.size(); ++i) {
            const auto is_around = [at = tokens[i].text.data()](Tokens code) {
                return code.front().file == code.back().file && std::less{}(code.front().text.data(), at) &&
                       std::less{}(at, code.back().text.data());
            };
            if (tokens[i].starts_line) {
                counts = tokens[i] == "#" && i + 2 < tokens.size() &&
                         (tokens[i + 1].is_any({"if", "ifdef", "ifndef", "elif"}) || tokens[i + 2] == "pack") &&
                         std::ranges::none_of(device_code, is_around);
            }
            if (counts) kept.push_back(tokens[i]);
        }
    }
    return kept;
}

/// The one constant that a statement defines, if it does nothing else. Only `constexpr` shows that a call does not.
std::string_view defined_by(Tokens statement) {
    const auto equals = std::ranges::find(statement, "=", &Token::text);
    const Tokens head{statement.begin(), equals};
    const bool is_const = has_any(head, {"constexpr"}) || (has_any(head, {"const"}) && !has_any(statement, {"("}));
    const bool is_alone = statement.back() == ";" && std::ranges::count(statement, "=", &Token::text) == 1;
    return is_const && is_alone && !has_any(head, {"("}) && head.back().is_name() ? head.back().text : "";
}

HostCode::Digests used_by_host(const Definitions& definitions) {
    HostCode::Digests code{{"", {}}};
    for (std::vector<std::string_view> open{""}; !open.empty();) {
        const std::string_view name = open.back();
        open.pop_back();
        Hasher words;
        for (auto [each, end] = definitions.equal_range(name); each != end; ++each) {
            for (const Token& token : each->second) {
                words.add(token.text);
                if (definitions.contains(token.text) && code.try_emplace(std::string{token.text}).second)
                    open.push_back(token.text);
            }
        }
        code[std::string{name}] = words.digest();
    }
    return code;
}

HostCode::Digests not_in(std::string_view source, const Definitions& definitions) {
    HostCode::Digests digests;
    for (const auto& [name, tokens] : definitions) {
        if (name.empty() ||
            (!std::less{}(name.data(), source.data()) && std::less{}(name.data(), source.data() + source.size())))
            continue;
        Digest& digest = digests[std::string{name}];
        Hasher words;
        for (const Token& token : tokens) words.add(token.text);
        digest = words.add(digest).digest();
    }
    return digests;
}

/// The names in `some` that `others` lacks, or has with another meaning.
void add_changed(const HostCode::Digests& some, const HostCode::Digests& others, std::set<std::string>& changed) {
    for (const auto& [name, digest] : some) {
        if (!name.empty() && (!others.contains(name) || others.at(name) != digest)) changed.insert(name);
    }
}

}  // namespace

HostCode host_code_in(const OwnCode& own, std::string_view path) {
    std::vector<Tokens> device_code;
    const std::vector<Token> host = without_device_code(own, device_code);
    const std::vector<Token> directives = directives_of(own, device_code);
    Definitions definitions{own.macros.begin(), own.macros.end()};
    definitions.emplace("", directives);
    // A function's own constants count as its code, since a device lambda may capture them.
    int in_function = 0;
    for (Tokens rest = host; !rest.empty();) {
        const auto length = static_cast<std::size_t>(std::ranges::find_if(rest, ends_statement) - rest.begin()) + 1;
        const Tokens statement = rest.first(std::min(length, rest.size()));
        if (statement.front() != ";") definitions.emplace(in_function != 0 ? "" : defined_by(statement), statement);
        if (statement.back() == "{" && (in_function != 0 || has_any(statement, {"(", "["}))) ++in_function;
        if (statement.back() == "}" && in_function != 0) --in_function;
        rest = rest.subspan(statement.size());
    }
    return {used_by_host(definitions), not_in(own.text_of(path), definitions)};
}

std::optional<std::string> host_difference(const HostCode& built, const HostCode& saved) {
    if (built.used == saved.used) return std::nullopt;
    std::set<std::string> changed;
    add_changed(built.used, saved.used, changed);
    if (changed.empty()) return "host code has changed too, and is not reloaded; restart to apply that";
    return fmt::format("host code uses {}, and still has the old value; restart to apply that",
                       join({changed.begin(), changed.end()}, ", "));
}

std::optional<std::string> header_difference(const HostCode& built, const HostCode& saved) {
    std::set<std::string> changed;
    add_changed(built.in_headers, saved.in_headers, changed);
    add_changed(saved.in_headers, built.in_headers, changed);
    std::erase_if(changed, [&](const std::string& name) { return built.used.contains(name); });
    if (changed.empty()) return std::nullopt;
    return fmt::format("a header has changed {}; restart if the host code of another file uses that",
                       excerpt(join({changed.begin(), changed.end()}, ", ")));
}

}  // namespace cuload::detail
