#include "image/ptx/function_pointers.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "image/ptx/instruction.hpp"

namespace cuload::detail::ptx {
namespace {

using Names = std::unordered_set<std::string_view>;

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
    for (const Instruction& each : instructions_of(body)) {
        const std::vector<std::string_view>& operands = each.operands;
        if (operands.empty()) continue;
        if (each.opcode == "call" && !functions.contains(operands[0])) code.push_back(operands[0]);
        if (!each.has(".u64") && !each.has(".b64") && !each.has(".s64")) continue;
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
        if (statement.role == Role::function) functions.insert(statement.name);
    }
    Names holders;
    for (const Statement& statement : outline.statements) {
        if (statement.role == Role::function || statement.role == Role::kernel) {
            find_holders(statement.body, functions, holders);
        }
    }
    for (Variable& variable : outline.symbols.variables)
        variable.holds_function_pointer = holders.contains(variable.symbol);
}

std::vector<TakenAddress> taken_addresses(const Graph& module) {
    std::vector<TakenAddress> all;
    for (std::size_t i = 0; i < module.size(); ++i) {
        for (const Use& use : module.uses(i).names) {
            if (module[use.statement].role == Role::function && !use.called)
                all.push_back({&module[use.statement], &module[i]});
        }
    }
    return all;
}

}  // namespace cuload::detail::ptx
