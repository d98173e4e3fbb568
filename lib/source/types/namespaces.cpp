#include "source/types/namespaces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "names/name_index.hpp"
#include "source/scan/tokens.hpp"
#include "support/text.hpp"

namespace cuload::detail {

std::vector<std::string> namespaces_of_namesakes(const ModuleTypes& types) {
    std::map<std::string, std::set<std::string>> scopes_by_name;
    const auto add = [&](const std::string& symbol) {
        // What lies in a function or an anonymous namespace cannot be named from outside.
        const std::string name = bare_name(symbol);
        const std::size_t last = name.rfind(':') + 1;
        if (!contains(symbol, ")::")) scopes_by_name[name.substr(last)].insert(name.substr(0, last));
    };
    for (const auto& each : types.variables) add(each.first);
    for (const auto& each : types.kernels) add(each.first);

    std::set<std::string> namespaces;
    for (const auto& [name, scopes] : scopes_by_name) {
        for (const std::string& scope : scopes.size() > 1 ? scopes : std::set<std::string>{}) {
            for (std::size_t end = scope.find("::"); end != npos; end = scope.find("::", end + 2))
                namespaces.insert(scope.substr(0, end));
        }
    }
    return {namespaces.begin(), namespaces.end()};
}

bool may_have_inline_namespace(std::string_view text) {
    const std::vector<Token> tokens = contains(text, "inline") ? tokens_of(text, {}) : std::vector<Token>{};
    const auto suggests = [](const Token& a, const Token& b) {
        return (a == "inline" && (b == "namespace" || b.starts_line)) || (a == "::" && b == "inline");
    };
    return std::ranges::adjacent_find(tokens, suggests) != tokens.end() ||
           (!tokens.empty() && tokens.back() == "inline");
}

std::string ask_if_inline(const std::vector<std::string>& namespaces) {
    std::string text;
    for (std::size_t i = 0; i < namespaces.size(); ++i) {
        const std::string words = replace_all(namespaces[i], "::", " ");
        const std::vector<std::string_view> path = split(words, ' ');
        std::string outer = "::";
        for (const std::string_view each : std::span{path}.first(path.size() - 1)) {
            text += fmt::format("\nnamespace {} {{", each);
            outer.append(each) += "::";
        }
        // A name in the outer namespace finds the better overload only if the inner one is inline.
        text += fmt::format(
            "\n__device__ short cuload_ask{0}(long); namespace {1} {{ __device__ char cuload_ask{0}(int); }} {2}"
            "\n__device__ char cuload_answer{0}[sizeof({3}cuload_ask{0}(0))];\n",
            i, path.back(), std::string(path.size() - 1, '}'), outer);
    }
    return text;
}

std::vector<Namespace> read_if_inline(const std::vector<std::string>& namespaces, const Image& code) {
    std::vector<Namespace> answers;
    answers.reserve(namespaces.size());
    for (const std::string& each : namespaces)
        answers.push_back({each, code.variable(fmt::format("cuload_answer{}", answers.size())).size == 1});
    return answers;
}

}  // namespace cuload::detail
