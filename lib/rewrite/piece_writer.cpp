#include "rewrite/piece_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/ptx/lexer.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using Role = ptx::Statement::Role;

void index_strings(std::string_view section, std::map<std::string_view, std::string_view>& strings) {
    for (ptx::Lexer lexer{section}; lexer.peek();) {
        const ptx::Token label = lexer.next();
        if (label.type != ptx::Token::Type::name || !lexer.accept(":")) continue;
        const std::size_t start = lexer.consumed();
        while (lexer.peek() && lexer.peek().type != ptx::Token::Type::name && lexer.peek() != "}") lexer.next();
        strings[label.text] = section.substr(start, lexer.consumed() - start);
    }
}

}  // namespace

const ptx::Uses& Dissection::uses(std::size_t index) const {
    return uses_[index].get([&] { return ptx::uses_of(outline_, outline_.statements[index]); });
}

void Dissection::read_all(unsigned threads) const {
    parallel_for(size(), threads, [&](std::size_t index) { uses(index); });
}

bool Dissection::is_for_debugger() const {
    return std::ranges::any_of(outline_.statements, [](const ptx::Statement& each) {
        return each.role == Role::header && each.name == ".target" && contains(each.text, "debug");
    });
}

const Dissection::Surroundings& Dissection::surroundings() const {
    return surroundings_.get([&] {
        Surroundings around;
        for (std::size_t i = 0; i < size(); ++i) {
            const ptx::Statement& each = outline_.statements[i];
            if (each.is_named() && outline_.by_name.at(each.name) != i)
                around.declarations.emplace(outline_.by_name.at(each.name), i);
            if (each.role == Role::header) around.header += fmt::format("{}\n", each.text);
            if (each.role == Role::file) around.files[ptx::Lexer{after(each.text, ".file")}.peek().text] = each.text;
            if (each.role != Role::section || each.name != ".debug_str") continue;
            around.all_strings = each.text;
            index_strings(each.body, around.strings);
        }
        return around;
    });
}

std::string_view PieceWriter::renumbered(std::string_view name) {
    if (const auto literal = literals_.find(name); literal != literals_.end()) return literal->second;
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

std::string PieceWriter::rename_literal(std::string_view name) {
    return literals_.try_emplace(name, fmt::format("$str${}", literals_.size())).first->second;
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
        if (previous == ".loc" || previous == "inlined_at") files_.insert(token.text);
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
