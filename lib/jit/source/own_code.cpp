#include "jit/source/own_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "jit/source/host_macros.hpp"
#include "jit/source/options.hpp"
#include "jit/source/stand_ins.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view command_line_name = "<command line>";

/// What is known of a condition.
struct Truth {
    std::optional<bool> value{};
    /// A macro of the host's on which it depends.
    const Token* host_macro = nullptr;
};

/// The first place outside all parentheses that has this token, or the end.
std::size_t find_outermost(Tokens tokens, std::string_view text) {
    int depth = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        depth += (tokens[i] == "(" ? 1 : 0) - (tokens[i] == ")" ? 1 : 0);
        if (depth == 0 && tokens[i] == text) return i;
    }
    return tokens.size();
}

bool is_enclosed(Tokens tokens) {
    return tokens.size() > 2 && tokens.front() == "(" && find_outermost(tokens, ")") == tokens.size() - 1;
}

/// NVIDIA's libraries are written for both compilers, wherever a project keeps its copy of them.
bool is_nvidias_header(std::string_view header) { return starts_with_any(header, {"cuda/", "cub/", "thrust/", "nv/"}); }

class Reader {
public:
    Reader(const std::string& name, const CompileOptions& options, const IncludeScan& scan)
        : options_{options},
          scan_{scan},
          source_folder_{absolute_path(parent_of(name))},
          folders_{user_folders(options)} {}

    void read(std::string text, const std::string& name) {
        constexpr int deepest = 200;  // as for the compilers
        if (depth_ == deepest) return;
        ++depth_;
        const std::string_view file = own_.texts.emplace_back(name);
        const std::vector<Token> tokens = tokens_of(own_.texts.emplace_back(std::move(text)), file);
        std::vector<Branch> branches{{.live = true}};
        for (auto start = tokens.begin(); start != tokens.end();) {
            const auto end = std::find_if(start + 1, tokens.end(), [](const Token& each) { return each.starts_line; });
            if (*start != "#") {
                if (branches.back().live) own_.code.insert(own_.code.end(), start, end);
            } else if (end - start > 1 && !follow_condition({start + 1, end}, branches) && branches.back().live) {
                follow_directive({start + 1, end});
            }
            start = end;
        }
        --depth_;
    }

    OwnCode finish() && {
        // Only a preprocessor could tell which of them such an #include means.
        for (const Dependency& file : scan_.dependencies()) {
            if (includes_by_macro_ && file.content) read_file(file.path);
        }
        return std::move(own_);
    }

private:
    struct Branch {
        bool live;
        /// No later branch of this #if can be taken.
        bool settled = false;
    };

    bool follow_condition(Tokens line, std::vector<Branch>& branches) {
        const Token& word = line.front();
        if (word.is_any({"if", "ifdef", "ifndef"})) {
            branches.push_back({false, !branches.back().live});
        } else if (!word.is_any({"elif", "elifdef", "elifndef", "else", "endif"})) {
            return false;
        }
        if (branches.size() == 1) return true;
        Branch& branch = branches.back();
        if (word == "endif") {
            branches.pop_back();
        } else if (branch.settled || word == "else") {
            branch.live = !branch.settled;
        } else {
            const Truth truth = truth_of_line(line);
            if (truth.host_macro != nullptr)
                doubt(word, fmt::format("the condition depends on {}, which NVRTC does not define as nvcc does",
                                        truth.host_macro->text));
            branch = {truth.value.value_or(true), truth.value.value_or(false)};
        }
        return true;
    }

    Truth truth_of_line(Tokens line) {
        constexpr std::size_t longest = 1000;  // each token may take a level of the stack
        const Tokens condition = line.subspan(1);
        if (line.size() > longest) return unknown(condition);
        if (!line[0].text.ends_with("def")) return truth_of(condition);
        const Truth truth = is_defined(condition);
        return line[0].text.ends_with("ndef") ? negated(truth) : truth;
    }

    static Truth negated(Truth truth) {
        if (truth.value) truth.value = !*truth.value;
        return truth;
    }

    Truth truth_of(Tokens tokens) {
        if (tokens.empty() || find_outermost(tokens, "?") != tokens.size()) return unknown(tokens);
        for (const bool is_or : {true, false}) {
            const std::size_t at = find_outermost(tokens, is_or ? "||" : "&&");
            if (at == tokens.size()) continue;
            const Truth left = truth_of(tokens.first(at));
            const Truth right = truth_of(tokens.subspan(at + 1));
            if (left.value == is_or || right.value == is_or) return {is_or};
            return {left.value && right.value ? std::optional{!is_or} : std::nullopt,
                    left.host_macro != nullptr ? left.host_macro : right.host_macro};
        }
        if (is_enclosed(tokens)) return truth_of(tokens.subspan(1, tokens.size() - 2));
        const Tokens rest = tokens.subspan(1);
        const auto is_operand = [](Tokens part) { return part.size() == 1 || is_enclosed(part); };
        if (tokens[0] == "defined" && is_operand(rest)) return is_defined(rest.subspan(rest.size() / 2, 1));
        if (tokens[0] == "!" &&
            (is_operand(rest) || (rest.size() > 1 && rest[0] == "defined" && is_operand(rest.subspan(1)))))
            return negated(truth_of(rest));
        if (rest.empty() && tokens[0].is_any({"0", "1"})) return {tokens[0] == "1"};
        const bool known =
            rest.empty() && !own_.macros.contains(tokens[0].text) && is_defined_for_nvrtc(tokens[0].text).has_value();
        return known ? is_defined(tokens) : unknown(tokens);
    }

    Truth is_defined(Tokens name) const {
        if (name.empty()) return {};
        if (differs(name[0])) return {.host_macro = name.data()};
        return {own_.macros.contains(name[0].text) ? std::nullopt : is_defined_for_nvrtc(name[0].text)};
    }

    Truth unknown(Tokens tokens) const {
        // The compilers agree on whether the user's own headers are there.
        const bool asks_for_own =
            tokens.size() > 3 && tokens[0] == "__has_include" && is_enclosed(tokens.subspan(1)) &&
            (tokens[2].text.starts_with('"') || !find(header_named(tokens.subspan(2)), "").empty());
        if (asks_for_own) return {};
        return {.host_macro = own_.find_through_macros(
                    tokens, [&](const Token& each) { return differs(each) || each.text.starts_with("__has_"); })};
    }

    bool differs(const Token& token) const {
        // There is no list of all that an option such as -march defines.
        const bool by_option = has_host_options_ && token.text.starts_with("__") && token.text.ends_with("__") &&
                               !token.text.starts_with("__CUDA");
        return token.is_name() && (by_option || is_host_macro(token.text)) &&
               std::ranges::none_of(stand_ins_, [&](const Header* header) { return defines(*header, token.text); });
    }

    void follow_directive(Tokens line) {
        const Tokens rest = line.subspan(1);
        if (rest.empty()) return;
        if (line[0] == "define") own_.macros.emplace(rest[0].text, std::vector(rest.begin() + 1, rest.end()));
        if (rest[0] == "NDEBUG" && line[0].is_any({"define", "undef"}) && rest[0].file != command_line_name)
            doubt(rest[0], "NVRTC settles what assert does before it reads the source");
        if (line[0] == "pragma") own_.pragmas.emplace_back(rest.begin(), rest.end());
        if (line[0].is_any({"include", "include_next"})) include(rest);
    }

    static std::string header_named(Tokens tokens) {
        const std::string_view first = tokens[0].text;
        if (first.starts_with('"')) return std::string{between(first, "\"", "\"")};
        const auto close = std::ranges::find(tokens, ">", &Token::text);
        return first == "<" && close != tokens.end() ? std::string{first.data() + 1, close->text.data()} : "";
    }

    /// In the user's own folders, after `first_folder` if there is one; empty if it is not there.
    std::string find(const std::string& header, const std::string& first_folder) const {
        if (header.starts_with('/')) return header;
        if (!first_folder.empty() && is_file(first_folder + '/' + header)) return first_folder + '/' + header;
        const auto has_it = [&](const std::string& folder) { return is_file(folder + '/' + header); };
        const auto folder = std::ranges::find_if(folders_, has_it);
        return folder == folders_.end() ? "" : *folder + '/' + header;
    }

    void include(Tokens operand) {
        const std::string header = header_named(operand);
        includes_by_macro_ |= header.empty();
        if (header.empty() || is_nvidias_header(header)) return;
        const auto in_memory = std::ranges::find(options_.headers, header, &Header::name);
        if (in_memory != options_.headers.end() && seen_.insert(header).second) read(in_memory->text, header);

        const auto stand_in = std::ranges::find(stand_in_headers(), header, &Header::name);
        const bool angled = operand[0] == "<";
        const std::string by_nvcc = find(header, angled ? "" : absolute_path(parent_of(operand[0].file)));
        const std::string by_nvrtc = find(header, source_folder_);
        const bool elsewhere = !by_nvcc.empty() || stand_in != stand_in_headers().end();
        if (angled && elsewhere && real_path(by_nvcc) != real_path(by_nvrtc))
            doubt(operand[0], fmt::format("NVRTC takes <{}> from the source's folder, and nvcc does not", header));
        if (by_nvrtc.empty() && by_nvcc.empty() && stand_in != stand_in_headers().end()) stand_ins_.insert(&*stand_in);
        read_file(by_nvcc);
        read_file(by_nvrtc);
    }

    void read_file(const std::string& path) {
        const std::string real = path.empty() ? "" : real_path(path);
        if (real.empty() || scan_.is_in_toolkit(real) || !seen_.insert(real).second) return;
        if (const std::optional<Blob> text = try_read_file(path))
            read(std::string{decode_text(*text).text.text()}, path);
    }

    void doubt(const Token& at, std::string what) { own_.doubts.push_back(at.remark(std::move(what))); }

    const CompileOptions& options_;
    const IncludeScan& scan_;
    bool has_host_options_ = std::ranges::any_of(
        options_.options, [](const std::string& each) { return each.starts_with("-Xcompiler=-m"); });
    std::string source_folder_;
    std::vector<std::string> folders_;
    OwnCode own_;
    std::set<std::string> seen_;
    /// Those that were included so far.
    std::set<const Header*> stand_ins_;
    bool includes_by_macro_ = false;
    int depth_ = 0;
};

}  // namespace

const Token* OwnCode::find_through_macros(Tokens tokens, const std::function<bool(const Token&)>& wanted) const {
    std::set<std::string_view> opened;
    for (std::vector<Tokens> open{tokens}; !open.empty();) {
        const Tokens next = open.back();
        open.pop_back();
        for (const Token& token : next) {
            if (wanted(token)) return &token;
            auto [each, end] = macros.equal_range(token.text);
            if (each == end || !opened.insert(token.text).second) continue;
            for (; each != end; ++each) open.emplace_back(each->second);
        }
    }
    return nullptr;
}

OwnCode read_own_code(std::string_view source, const std::string& name, const CompileOptions& options,
                      const IncludeScan& scan) {
    std::string command_line;
    for (const std::string& define : options.defines) command_line += as_directive(define);
    for (const std::string& option : options.options) {
        if (option.starts_with("-D")) command_line += as_directive(option.substr(2));
    }
    for (const std::string& option : options.options) {
        if (option.starts_with(pre_include))
            command_line += fmt::format("#include \"{}\"\n", option.substr(pre_include.size()));
    }
    Reader reader{name, options, scan};
    reader.read(std::move(command_line), std::string{command_line_name});
    reader.read(std::string{source}, name);
    return std::move(reader).finish();
}

}  // namespace cuload::detail
