#include "image/ptx/function_pointers.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "image/ptx/lexer.hpp"

namespace cuload::detail::ptx {
namespace {

using Names = std::unordered_set<std::string_view>;

struct Instruction {
    std::string_view opcode;
    bool wide = false;
    /// Names outside parentheses, in order, and the one in square brackets.
    std::vector<std::string_view> operands;
    std::string_view address;
};

Instruction read_instruction(Lexer& lexer) {
    Instruction instruction;
    int parentheses = 0;
    bool bracketed = false;
    while (lexer.peek() && !lexer.accept(";")) {
        const Token token = lexer.next();
        if (token == "@") {
            lexer.accept("!");
            lexer.next();
        }
        if (token == "(" || token == ")") parentheses += token == "(" ? 1 : -1;
        if (token == "[" || token == "]") bracketed = token == "[";
        if (token == ".u64" || token == ".b64" || token == ".s64") instruction.wide = true;
        if (token.type != Token::Type::name || parentheses != 0) continue;

        if (instruction.opcode.empty()) {
            if (lexer.peek() != ":" && token != "function_name" && token != "inlined_at" &&
                !token.text.starts_with('$')) {
                instruction.opcode = token.text;  // not a label, nor part of a .loc line
            }
        } else if (bracketed) {
            instruction.address = token.text;
        } else {
            instruction.operands.push_back(token.text);
        }
    }
    return instruction;
}

/// Groups the registers and symbols of one function that may hold the same pointer.
class Aliases {
public:
    void join(std::string_view a, std::string_view b) {
        const std::string_view kept = root(a);
        if (const std::string_view merged = root(b); merged != kept) parents_[merged] = kept;
    }

    std::string_view root(std::string_view name) {
        std::string_view top = name;
        for (auto up = parents_.find(top); up != parents_.end(); up = parents_.find(top)) top = up->second;
        while (name != top) name = std::exchange(parents_[name], top);
        return top;
    }

private:
    std::unordered_map<std::string_view, std::string_view> parents_;
};

void find_holders(std::string_view body, const Names& functions, Names& holders) {
    Aliases aliases;
    std::vector<std::string_view> code;
    std::vector<std::string_view> mentioned;
    std::vector<Instruction> accesses;
    for (Lexer lexer{body}; lexer.peek();) {
        const Instruction each = read_instruction(lexer);
        const std::vector<std::string_view>& operands = each.operands;
        if (operands.empty()) continue;
        if (each.opcode == "call" && !functions.contains(operands[0])) code.push_back(operands[0]);
        if (!each.wide) continue;
        if (each.opcode == "ld" || each.opcode == "st") {
            accesses.push_back(each);
            mentioned.push_back(each.address);
        }
        // Of a sum, the base comes first; of a selection, the predicate comes last.
        std::size_t sources = each.opcode == "mov" || each.opcode == "cvta" || each.opcode == "add" ? 1 : 0;
        if (each.opcode == "selp") sources = operands.size() - std::min<std::size_t>(operands.size(), 2);
        for (std::size_t i = 1; i <= sources && i < operands.size(); ++i) {
            aliases.join(operands[0], operands[i]);
            (functions.contains(operands[i]) ? code : mentioned).push_back(operands[i]);
        }
    }

    Names code_groups;
    for (const std::string_view name : code) code_groups.insert(aliases.root(name));
    Names holder_groups;
    for (const Instruction& access : accesses) {
        const auto is_code = [&](std::string_view name) { return code_groups.contains(aliases.root(name)); };
        if (std::ranges::any_of(access.operands, is_code)) holder_groups.insert(aliases.root(access.address));
    }
    for (const std::string_view name : mentioned) {
        if (holder_groups.contains(aliases.root(name))) holders.insert(name);
    }
}

}  // namespace

void mark_function_pointers(Outline& outline) {
    if (outline.symbols.variables.empty() || !outline.calls_indirectly) return;

    Names functions;
    for (const Statement& statement : outline.statements) {
        if (statement.role == Statement::Role::function) functions.insert(statement.name);
    }
    Names holders;
    for (const Statement& statement : outline.statements) {
        if (statement.role == Statement::Role::function || statement.role == Statement::Role::kernel) {
            find_holders(statement.body, functions, holders);
        }
    }
    for (Variable& variable : outline.symbols.variables)
        variable.holds_function_pointer = holders.contains(variable.symbol);
}

}  // namespace cuload::detail::ptx
