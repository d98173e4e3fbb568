#include "image/ptx/instruction.hpp"

#include "image/ptx/lexer.hpp"

namespace cuload::detail::ptx {
namespace {

Instruction read_rest(Lexer& lexer, std::string_view opcode) {
    Instruction instruction{opcode};
    bool in_parentheses = false;
    bool bracketed = false;
    while (lexer.peek() && !lexer.accept(";")) {
        const Token token = lexer.next();
        if (token == "(" || token == ")") in_parentheses = token == "(";
        if (token == "[" || token == "]") bracketed = token == "[";
        if (token.type == Token::Type::directive) instruction.modifiers.push_back(token.text);
        const bool is_name = token.type == Token::Type::name;
        if ((is_name || token.type == Token::Type::number) && !bracketed && !in_parentheses)
            instruction.values.push_back(token.text);
        if (!is_name) continue;
        if (bracketed) {
            instruction.address = token.text;
        } else {
            (in_parentheses ? instruction.arguments : instruction.operands).push_back(token.text);
        }
    }
    return instruction;
}

}  // namespace

std::vector<Instruction> instructions_of(std::string_view body) {
    std::vector<Instruction> all;
    Lexer lexer{body};
    while (const Token first = lexer.next()) {
        if (first == "@") {
            lexer.accept("!");
            lexer.next();
        } else if (is_location(first)) {
            skip_location(lexer);
        } else if (first.type == Token::Type::directive) {
            read_rest(lexer, first.text);
        } else if (first.type == Token::Type::name && !lexer.accept(":")) {
            all.push_back(read_rest(lexer, first.text));
        }
    }
    return all;
}

}  // namespace cuload::detail::ptx
