#include "image/ptx/constants.hpp"

#include <unordered_set>

#include "image/ptx/instruction.hpp"

namespace cuload::detail::ptx {
namespace {

/// Variables in the constant space, and the registers that may hold the address of one.
using Addresses = std::unordered_set<std::string_view>;

std::size_t count_in(const Addresses& addresses, std::span<const std::string_view> names) {
    return static_cast<std::size_t>(
        std::ranges::count_if(names, [&](std::string_view name) { return addresses.contains(name); }));
}

/// Whether its first operand becomes an address, if one of the others is.
bool passes_address_on(const Instruction& each) {
    constexpr std::string_view opcodes[] = {"mov", "cvt", "selp", "add", "sub", "mad", "or"};
    return !each.operands.empty() && std::ranges::count(opcodes, each.opcode) != 0;
}

bool is_safe(const Instruction& each, const Addresses& addresses) {
    const std::span operands{each.operands};
    const std::size_t count = count_in(addresses, operands);
    if (count_in(addresses, each.arguments) != 0) return false;
    if (each.opcode == "ld" && each.has(".const")) return addresses.contains(each.address) && count == 0;
    if (each.has(".const") || addresses.contains(each.address)) return false;
    if (count == 0) return true;
    if (each.opcode == "setp") return count == 2;  // as a loop compares its pointer with the end
    if (!passes_address_on(each)) return false;
    // A choice or a copy must not bring in a value from elsewhere. The predicate of a choice comes last.
    if (each.opcode == "selp") return count == operands.size() - 1;
    return each.opcode == "mov" ? count == operands.size() : count >= 2;
}

}  // namespace

bool keeps_constant_addresses(const Graph& graph, std::size_t code) {
    Addresses addresses;
    bool takes_address = false;
    for (const Use& use : graph.uses(code).names) {
        if (!graph[use.statement].is_constant()) continue;
        addresses.insert(use.text);
        takes_address |= !use.accessed;
    }
    if (!takes_address) return !graph.uses(code).computes_in_constant_space;

    const std::vector<Instruction> instructions = instructions_of(graph[code].body);
    std::multimap<std::string_view, std::string_view> flows;
    for (const Instruction& each : instructions) {
        for (std::size_t i = 1; passes_address_on(each) && i < each.operands.size(); ++i)
            flows.emplace(each.operands[i], each.operands[0]);
    }
    for (std::vector<std::string_view> open{addresses.begin(), addresses.end()}; !open.empty();) {
        auto [each, end] = flows.equal_range(open.back());
        for (open.pop_back(); each != end; ++each) {
            if (addresses.insert(each->second).second) open.push_back(each->second);
        }
    }
    // A parameter or a result in a register crosses the function's border without any instruction.
    const auto crosses = [&](std::string_view name) {
        return graph[code].declaration.find(".reg") != std::string_view::npos &&
               graph[code].declaration.find(name) != std::string_view::npos;
    };
    return std::ranges::none_of(addresses, crosses) &&
           std::ranges::all_of(instructions, [&](const Instruction& each) { return is_safe(each, addresses); });
}

}  // namespace cuload::detail::ptx
