#include "live/own_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "source/options/options.hpp"
#include "support/encoding.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// NVIDIA's libraries are not edited, wherever a project keeps its copy of them.
bool is_nvidias_header(std::string_view header) { return starts_with_any(header, {"cuda/", "cub/", "thrust/", "nv/"}); }

std::string header_named(Tokens tokens) {
    const std::string_view first = tokens[0].text;
    if (first.starts_with('"')) return std::string{between(first, "\"", "\"")};
    const auto close = std::ranges::find(tokens, ">", &Token::text);
    return first == "<" && close != tokens.end() ? std::string{first.data() + 1, close->text.data()} : "";
}

class OwnCodeReader {
public:
    OwnCodeReader(const CompileOptions& options, const IncludeScan& scan)
        : scan_{scan}, folders_{user_folders(options)} {}

    void read(std::string text, const std::string& name) {
        const std::string_view file = own_.texts.emplace_back(name);
        const std::vector<Token> tokens = tokens_of(own_.texts.emplace_back(std::move(text)), file);
        for (auto start = tokens.begin(); start != tokens.end();) {
            const auto end = std::find_if(start + 1, tokens.end(), [](const Token& each) { return each.starts_line; });
            const Tokens line{std::exchange(start, end), end};
            if (line[0] != "#") own_.code.insert(own_.code.end(), line.begin(), line.end());
            if (line[0] != "#" || line.size() < 3) continue;
            if (line[1] == "define") own_.macros.emplace(line[2].text, std::vector(line.begin() + 3, line.end()));
            if (line[1].is_any({"include", "include_next"})) include(line.subspan(2));
        }
    }

    OwnCode finish() && {
        // Only a preprocessor could tell which of them such an #include means.
        for (const Dependency& file : scan_.dependencies()) {
            if (scan_.names_header_by_macro() && file.content) read_file(file.path);
        }
        return std::move(own_);
    }

private:
    void include(Tokens operand) {
        const std::string header = header_named(operand);
        if (header.empty() || is_nvidias_header(header)) return;
        if (header.starts_with('/')) return read_file(header);
        std::vector<std::string> folders = folders_;
        if (operand[0] != "<") folders.insert(folders.begin(), absolute_path(parent_of(operand[0].file)));
        const auto has_it = [&](const std::string& folder) { return is_file(folder + '/' + header); };
        if (const auto folder = std::ranges::find_if(folders, has_it); folder != folders.end())
            read_file(*folder + '/' + header);
    }

    void read_file(const std::string& path) {
        const std::string real = real_path(path);
        if (scan_.is_in_toolkit(real) || !seen_.insert(real).second) return;
        if (const std::optional<Blob> text = try_read_file(path))
            read(std::string{decode_text(*text).text.text()}, path);
    }

    const IncludeScan& scan_;
    std::vector<std::string> folders_;
    OwnCode own_;
    std::set<std::string> seen_;
};

}  // namespace

bool OwnCode::may_mean(const Token& token, std::initializer_list<std::string_view> words) const {
    std::set<std::string_view> seen;
    for (std::vector<Token> open{token}; !open.empty();) {
        const Token next = open.back();
        open.pop_back();
        if (next.is_any(words)) return true;
        if (!seen.insert(next.text).second) continue;
        for (auto [each, end] = macros.equal_range(next.text); each != end; ++each)
            open.insert(open.end(), each->second.begin(), each->second.end());
    }
    return false;
}

OwnCode read_own_code(std::string_view source, const std::string& name, const CompileOptions& options,
                      const IncludeScan& scan) {
    std::string command_line = macro_directives(options);
    for (const std::string& header : values_of(options.options, pre_include))
        command_line += fmt::format("#include \"{}\"\n", header);
    OwnCodeReader reader{options, scan};
    reader.read(std::move(command_line), "<command line>");
    reader.read(std::string{source}, name);
    return std::move(reader).finish();
}

}  // namespace cuload::detail
