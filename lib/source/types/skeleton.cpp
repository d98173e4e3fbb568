#include "source/types/skeleton.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "source/scan/tokens.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

bool launches(Tokens tokens) { return !std::ranges::search_n(tokens, 3, "<", {}, &Token::text).empty(); }

bool starts_directive(const Token& token) { return token.starts_line && token == "#"; }

/// How many tokens go together: a directive, all that is in a pair of braces or parentheses, or else one.
std::size_t group_length(Tokens tokens) {
    const auto line_end = [&](std::size_t at) {
        const Tokens rest = tokens.subspan(at + 1);
        return at + 1 + static_cast<std::size_t>(std::ranges::find_if(rest, &Token::starts_line) - rest.begin());
    };
    if (starts_directive(tokens[0])) return line_end(0);
    std::size_t at = 0;
    for (int depth = 0; at == 0 || (depth > 0 && at < tokens.size());) {
        depth += (tokens[at].is_any({"{", "("}) ? 1 : 0) - (tokens[at].is_any({"}", ")"}) ? 1 : 0);
        at = starts_directive(tokens[at]) ? line_end(at) : at + 1;
    }
    return at;
}

/// Whether the compiler may run the function, or take its type from its body. nvcc does not describe a
/// `__grid_constant__` parameter that is unused.
bool needs_body(Tokens head) {
    return has_any(head, {"constexpr", "consteval", "auto", "requires", "concept", "__grid_constant__"}) ||
           std::ranges::any_of(head, [](const Token& each) { return contains(each.text, "CONSTEXPR"); });
}

bool is_function(Tokens head, Tokens following) {
    while (!head.empty() && head.back().is_any({"const", "noexcept", "override", "final"}))
        head = head.first(head.size() - 1);
    if (head.size() < 2 || head.back() != ")" || head[1] == "(") return false;
    const auto after_templates = std::find(head.rbegin(), head.rend(), ">").base();
    return !has_any({after_templates, head.end()}, {"struct", "class", "union", "enum"}) &&
           (following.empty() || !following[0].is_any({";", "(", ","}));
}

bool is_on_host(Tokens head) { return has_any(head, {"__host__"}) || !has_any(head, {"__global__", "__device__"}); }

bool affects_the_rest(Tokens body) {
    for (std::size_t i = 0; i + 2 < body.size(); ++i) {
        if (body[i] == "static" || (starts_directive(body[i]) && body[i + 2] != "unroll")) return true;
    }
    return launches(body);
}

/// The parameters of a kernel that are written with a `*`.
std::vector<std::string_view> pointer_parameters(Tokens head) {
    std::vector<std::string_view> names;
    bool follows_star = false;
    int depth = 0;
    for (std::size_t i = 0; i + 1 < head.size(); ++i) {
        depth += (head[i] == "(" ? 1 : 0) - (head[i] == ")" ? 1 : 0);
        if (depth == 0 && head[i] == ")") names.clear();  // those were an attribute's
        if (depth == 1 && follows_star && head[i].is_name() && head[i + 1].is_any({",", ")", "="}) &&
            !head[i].is_any({"const", "volatile", "__restrict", "__restrict__"}))
            names.push_back(head[i].text);
        follows_star = head[i] == "*" || (follows_star && head[i].is_name());
    }
    return has_any(head, {"__global__"}) ? names : std::vector<std::string_view>{};
}

/// What stands for a function's body, and what must be declared before the function for that.
struct Stub {
    std::string before;
    std::string body;
};

/// The compiler describes an instance of a template only if code needs its size, so the stub steps each pointer.
Stub stub_for(Tokens head, bool is_empty, std::size_t number) {
    // A macro may hide that the function is constexpr. Running this body at compile time is then an error.
    Stub stub{"", is_empty ? " {" : R"( { asm("");)"};
    const std::vector<std::string_view> pointers = pointer_parameters(head);
    for (const std::string_view name : pointers) stub.body += fmt::format(" cuload_step{}({}, 0);", number, name);
    stub.body += " }";
    if (pointers.empty()) return stub;
    stub.before = fmt::format(R"(
extern "C++" {{
template <class T> __device__ void cuload_step{0}(T* p, char (*)[sizeof(T)]) {{ asm("" :: "l"(p + 1)); }}
template <class T> __device__ void cuload_step{0}(const T&, ...) {{}}
}}
)",
                              number);
    return stub;
}

class Writer {
public:
    void put(Tokens tokens) {
        for (const Token& token : tokens) {
            if (token.text.data() != end_) text += token.starts_line ? '\n' : ' ';
            text += token.text;
            end_ = token.text.data() + token.text.size();
        }
    }

    std::string text;

private:
    const char* end_ = nullptr;
};

}  // namespace

std::string skeleton_of(std::string_view source) {
    const std::vector<Token> all = tokens_of(source, {});
    // It may take a chain of host functions to instantiate a kernel.
    const bool keeps_host_code = launches(all);
    bool depends_on_place = false;
    Writer out;
    std::vector<Token> head;
    std::size_t head_start = 0;
    std::size_t stubs = 0;
    for (Tokens rest{all}; !rest.empty();) {
        const bool is_body = rest[0] == "{" && is_function(head, rest.subspan(group_length(rest)));
        const bool is_scope = rest[0] == "{" && !is_body && !needs_body(head) &&
                              has_any(head, {"namespace", "extern", "struct", "class", "union"});
        const Tokens group = rest.first(is_scope ? 1 : group_length(rest));
        rest = rest.subspan(group.size());
        if (head.empty()) head_start = out.text.size();

        if (is_body && !needs_body(head) && !affects_the_rest(group) && !(keeps_host_code && is_on_host(head))) {
            const Stub stub = stub_for(head, group.size() == 2, stubs);
            stubs += stub.before.empty() ? 0U : 1U;
            out.text.insert(head_start, stub.before) += stub.body;
        } else {
            out.put(group);
            depends_on_place |= !is_body && !starts_directive(group[0]) && has_any(group, {"__LINE__", "__COUNTER__"});
        }
        if (group[0].is_any({";", "{", "}"})) {
            head.clear();
        } else if (!starts_directive(group[0])) {
            head.insert(head.end(), group.begin(), group.end());
        }
    }
    return depends_on_place ? std::string{source} : out.text + '\n';
}

std::string without_unnamed_libraries(std::string_view skeleton) {
    std::string kept;
    for (const std::string_view line : split(skeleton, '\n')) {
        const std::string words = replace_all(line, " ", "");
        if (!starts_with_any(words,
                             {"#include<cub/", "#include<thrust/", "#include<cuda/", "#include<cooperative_groups"}))
            kept.append(line) += '\n';
    }
    const auto names_one = [](const Token& each) {
        return each.is_any({"cub", "thrust", "cuda", "cooperative_groups"}) ||
               starts_with_any(each.text, {"CUB_", "THRUST_", "CCCL_", "_CCCL_", "_CG_"});
    };
    return std::ranges::any_of(tokens_of(kept, {}), names_one) || kept.size() >= skeleton.size() ? std::string{skeleton}
                                                                                                 : kept;
}

}  // namespace cuload::detail
