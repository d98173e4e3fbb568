#include "source/types/namespaces.hpp"

#include <algorithm>

#include "source/scan/tokens.hpp"

namespace cuload::detail {
namespace {

std::vector<Token> without_directives(std::vector<Token> tokens) {
    bool in_directive = false;
    std::vector<Token> kept;
    for (const Token& token : tokens) {
        if (token.starts_line) in_directive = token == "#";
        if (!in_directive) kept.push_back(token);
    }
    return kept;
}

}  // namespace

std::vector<Namespace> namespaces_in(std::string_view text) {
    const std::vector<Token> tokens = without_directives(tokens_of(text, {}));
    std::vector<Namespace> found;
    // For each brace that is open, the namespace that it is in, with `::` after it.
    std::vector<std::string> open{""};
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i] == "{") open.push_back(open.back());
        if (tokens[i] == "}" && open.size() > 1) open.pop_back();
        if (tokens[i] != "namespace") continue;

        std::size_t end = i + 1;
        while (end < tokens.size() && (tokens[end].is_name() || tokens[end] == "::")) ++end;
        if (end == tokens.size() || tokens[end] != "{") continue;
        const bool follows_macro = i != 0 && tokens[i - 1].is_name() && tokens[i - 1] != "inline";
        bool is_inline = i != 0 && tokens[i - 1] == "inline";
        std::string scope = open.back();
        for (++i; i < end; ++i) {
            if (tokens[i].is_any({"::", "inline"})) {
                is_inline = tokens[i] == "inline";
                continue;
            }
            if (!follows_macro) found.push_back({scope + std::string{tokens[i].text}, is_inline});
            scope.append(tokens[i].text).append("::");
        }
        open.push_back(std::move(scope));
    }
    return found;
}

}  // namespace cuload::detail
