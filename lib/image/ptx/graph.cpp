#include "image/ptx/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "image/ptx/lexer.hpp"
#include "image/symbols/symbols.hpp"
#include "platform/memory.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"

namespace cuload::detail::ptx {
namespace {

void index_strings(std::string_view section, std::map<std::string_view, std::string_view>& strings) {
    for (Lexer lexer{section}; lexer.peek();) {
        const Token label = lexer.next();
        if (label.type != Token::Type::name || !lexer.accept(":")) continue;
        const std::size_t start = lexer.consumed();
        while (lexer.peek() && lexer.peek().type != Token::Type::name && lexer.peek() != "}") lexer.next();
        strings[label.text] = section.substr(start, lexer.consumed() - start);
    }
}

/// Where `word` first stands by itself in a function's body. A search is many times as quick as reading the code.
std::size_t find_word(std::string_view body, std::string_view word) {
    for (std::size_t at = find_bytes(body, word); at != std::string_view::npos; at = find_bytes(body, word, at + 1)) {
        // A body starts and ends with a brace, so there is a character on both sides.
        const char before = body[at - 1];
        if (!is_word_char(before) && before != '.' && before != '%' && !is_word_char(body[at + word.size()])) return at;
    }
    return std::string_view::npos;
}

}  // namespace

Graph::Graph(std::string_view text, std::string_view name, const Limits& limits)
    : outline_{read_outline(text, name, limits)}, uses_(outline_.statements.size()) {
    find_undefined();
    mark_launch_needs();
}

const Uses& Graph::uses(std::size_t index) const {
    return uses_[index].get([&] { return uses_of(outline_, outline_.statements[index]); });
}

void Graph::read_all(unsigned threads) const {
    parallel_for(size(), threads, [&](std::size_t index) { uses(index); });
}

bool Graph::is_for_debugger() const {
    return std::ranges::any_of(outline_.statements, [](const Statement& each) {
        return each.role == Role::header && each.name == ".target" && contains(each.text, "debug");
    });
}

const Graph::Surroundings& Graph::surroundings() const {
    return surroundings_.get([&] {
        Surroundings around;
        for (std::size_t i = 0; i < size(); ++i) {
            const Statement& each = outline_.statements[i];
            if (each.is_named() && outline_.by_name.at(each.name) != i)
                around.declarations.emplace(outline_.by_name.at(each.name), i);
            if (each.role == Role::header) around.header += fmt::format("{}\n", each.text);
            if (each.role == Role::file) around.files[Lexer{after(each.text, ".file")}.peek().text] = each.text;
            if (each.role != Role::section || each.name != ".debug_str") continue;
            around.all_strings = each.text;
            index_strings(each.body, around.strings);
        }
        return around;
    });
}

bool Graph::names(std::size_t code, std::size_t used) const {
    const std::string_view body = (*this)[code].body;
    const std::size_t at = find_word(body, (*this)[used].name);
    if (at == std::string_view::npos) return false;
    // Compilers first mention it as the source of a mov, where it can be neither a comment nor a local's name.
    const std::string_view before = body.substr(0, at);
    const std::string_view line = trim(before.substr(before.find_last_of("{\n") + 1));
    const bool is_plain = line.starts_with("mov.") && line.find_first_of("/;") == std::string_view::npos &&
                          !contains(before, "/*") && !contains((*this)[code].declaration, (*this)[used].name);
    return is_plain || std::ranges::count(uses(code).names, used, &Use::statement) != 0;
}

Indices Graph::users_of(Indices roots) const {
    constexpr std::size_t most_searches = 8;  // after so many it is quicker to read all the code once
    std::multimap<std::size_t, std::size_t> named_by;
    std::size_t searches = 0;
    for (std::vector<std::size_t> open{roots.begin(), roots.end()}; !open.empty();) {
        const std::size_t used = open.back();
        open.pop_back();
        if ((*this)[used].role == Role::kernel) continue;
        for (std::size_t i = 0; searches <= most_searches && i < size(); ++i) {
            if (!(*this)[i].is_code() || !(*this)[i].defined) continue;
            if (searches == most_searches) {
                for (const Use& use : uses(i).names) named_by.emplace(use.statement, i);
            } else if (names(i, used)) {
                named_by.emplace(used, i);
            }
        }
        ++searches;
        for (auto [each, end] = named_by.equal_range(used); each != end; ++each) {
            if (roots.insert(each->second).second) open.push_back(each->second);
        }
    }
    return roots;
}

/// A declaration that nothing uses is harmless, so bodies are searched, but only when there is one.
void Graph::find_undefined() {
    std::unordered_set<std::string_view> wanted;
    for (const Statement& each : outline_.statements) {
        const bool linkable = each.role == Role::variable || each.role == Role::function || each.role == Role::kernel;
        if (linkable && !each.defined && !is_provided_by_driver(each.name)) wanted.insert(each.name);
    }
    for (const Statement& each : outline_.statements) {
        if (each.defined) wanted.erase(each.name);
    }
    for (std::size_t i = 0; i < size() && !wanted.empty(); ++i) {
        for (const Use& use : uses(i).names) {
            if (wanted.erase(use.text) != 0) outline_.symbols.undefined.push_back({.symbol = std::string{use.text}});
        }
    }
}

void Graph::mark_launch_needs() {
    Indices dynamic;
    Indices grid_state{outline_.read_grid_state.begin(), outline_.read_grid_state.end()};
    for (std::size_t i = 0; i < size(); ++i) {
        const Statement& each = outline_.statements[i];
        if (each.role == Role::shared_variable && !each.defined && each.bytes == 0) dynamic.insert(i);
        if (each.name == "cudaCGSynchronize" || each.name == "cudaCGSynchronizeGrid") grid_state.insert(i);
    }
    const Indices share = users_of(std::move(dynamic));
    const Indices synchronise = users_of(std::move(grid_state));
    for (KernelInfo& kernel : outline_.symbols.kernels) {
        const std::size_t statement = outline_.by_name.at(kernel.symbol);
        kernel.dynamic_shared = share.contains(statement);
        kernel.grid_sync = synchronise.contains(statement);
    }
}

}  // namespace cuload::detail::ptx
