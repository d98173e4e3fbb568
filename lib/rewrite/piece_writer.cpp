#include "rewrite/piece_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/ptx/lexer.hpp"
#include "support/text.hpp"

namespace cuload::detail {

std::string_view PieceWriter::renumbered(std::string_view name) {
    if (const auto renamed = renames_.find(name); renamed != renames_.end()) return renamed->second;
    for (const std::string_view prefix : {"$L__", "__local_depot", "prototype_"}) {
        if (!name.starts_with(prefix) || outline_.by_name.contains(name)) continue;
        const auto [label, is_new] = labels_.try_emplace(name);
        if (!is_new) return label->second;
        label->second = fmt::format("{}{}", prefix, labels_.size());
        if (const auto string = around_.strings.find(name); string != around_.strings.end())
            strings_ += fmt::format("{}:{}\n", label->second, string->second);
        return label->second;
    }
    return name;
}

void PieceWriter::add_renamed(const std::string& text) {
    for (ptx::Lexer lexer{text}; lexer.peek();) {
        text_.append(text, lexer.consumed(), lexer.position() - lexer.consumed());
        const std::string_view word = lexer.next().text;
        const auto renamed = renames_.find(word);
        text_ += renamed != renames_.end() ? renamed->second : word;
    }
}

void PieceWriter::copy(std::string_view code) {
    origins_.emplace_back(text_.size(), code.data());
    ptx::Token previous;
    for (ptx::Lexer lexer{code}; lexer.peek();) {
        const std::string_view gap = code.substr(lexer.consumed(), lexer.position() - lexer.consumed());
        const ptx::Token token = lexer.next();
        if (!gap.empty()) text_ += std::ranges::find(gap, '\n') == gap.end() ? ' ' : '\n';
        if (text_.back() == '\n') origins_.emplace_back(text_.size(), token.text.data());
        const bool label = token.type == ptx::Token::Type::name && token.text.front() != '%';
        text_ += label ? renumbered(token.text) : token.text;
        if (ptx::is_location(previous) || previous == "inlined_at") files_.insert(token.text);
        needs_all_strings_ |= previous == "function_name" && !labels_.contains(token.text);
        previous = token;
    }
}

const char* PieceWriter::origin_of(std::size_t line) const {
    const std::string_view wanted = line_at(text_, line);
    if (wanted.empty()) return nullptr;
    const auto start = static_cast<std::size_t>(wanted.data() - text_.data());
    const auto first = std::ranges::lower_bound(origins_, start, {}, [](const auto& each) { return each.first; });
    return first != origins_.end() && first->first < start + wanted.size() ? first->second : nullptr;
}

std::string PieceWriter::finish() const {
    std::string text = text_;
    for (const std::string_view number : files_) {
        if (const auto file = around_.files.find(number); file != around_.files.end())
            text += fmt::format("{}\n", file->second);
    }
    if (needs_all_strings_) return text.append(around_.all_strings);
    return strings_.empty() ? text : text + fmt::format(".section .debug_str\n{{\n{}}}\n", strings_);
}

}  // namespace cuload::detail
