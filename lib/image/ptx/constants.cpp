#include "image/ptx/constants.hpp"

#include <span>
#include <string>
#include <unordered_set>

#include "image/ptx/instruction.hpp"
#include "image/symbols/symbols.hpp"

namespace cuload::detail::ptx {
namespace {

/// Some variables, and the registers that may hold the address of one.
using Addresses = std::unordered_set<std::string_view>;

std::size_t count_in(const Addresses& addresses, std::span<const std::string_view> names) {
    return static_cast<std::size_t>(
        std::ranges::count_if(names, [&](std::string_view name) { return addresses.contains(name); }));
}

/// Whether its first operand becomes an address, if one of the others is.
bool passes_address_on(const Instruction& each) {
    constexpr std::string_view opcodes[] = {"mov", "cvt", "cvta", "selp", "add", "sub", "mad", "or"};
    return !each.operands.empty() && std::ranges::count(opcodes, each.opcode) != 0;
}

void add_holders(const std::vector<Instruction>& instructions, Addresses& addresses) {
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
}

/// Whether the first of these stores an argument of `printf` or `assert`.
bool is_printed(std::span<const Instruction> rest) {
    if (rest.front().opcode != "st" || (!rest.front().has(".param") && !rest.front().has(".local"))) return false;
    const auto next = std::ranges::find_if(rest, [](const Instruction& each) {
        return each.opcode == "call" || each.opcode == "bra" || (each.opcode == "ld" && each.has(".local"));
    });
    return next != rest.end() && !next->operands.empty() &&
           (next->operands[0] == "vprintf" || next->operands[0] == "__assertfail");
}

bool is_safe(const Instruction& each, const Addresses& addresses) {
    // To the compiler, %r02 is %r2.
    const auto is_respelt = [&](std::string_view name) {
        const std::size_t digits = name.find_last_not_of("0123456789") + 1;
        const std::size_t first = std::min(name.find_first_not_of('0', digits), name.size() - 1);
        return digits < name.size() && first > digits &&
               (addresses.contains(name) || addresses.contains(std::string{name}.erase(digits, first - digits)));
    };
    if (std::ranges::any_of(each.operands, is_respelt) || is_respelt(each.address)) return false;
    if (count_in(addresses, each.arguments) != 0) return false;
    if (each.opcode == "ld" && each.has(".const"))
        return addresses.contains(each.address) && count_in(addresses, each.operands) == 0;
    if (each.has(".const") || addresses.contains(each.address)) return false;

    // The opcode, and for each operand in turn: `a` for an address, and `n` for any other number.
    std::string form = std::string{each.opcode} + ' ';
    for (const std::string_view value : each.values) form += addresses.contains(value) ? 'a' : 'n';
    constexpr std::string_view safe[] = {"mov aa",  "cvt aa",   "add aan",   "add ana", "or aan",
                                         "sub aan", "mad anna", "selp aaan", "setp naa"};
    return count_in(addresses, each.values) == 0 || std::ranges::count(safe, form) != 0;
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
    add_holders(instructions, addresses);
    // A parameter or a result in a register crosses the function's border without any instruction.
    const auto crosses = [&](std::string_view name) {
        return graph[code].declaration.find(".reg") != std::string_view::npos &&
               graph[code].declaration.find(name) != std::string_view::npos;
    };
    return std::ranges::none_of(addresses, crosses) &&
           std::ranges::all_of(instructions, [&](const Instruction& each) { return is_safe(each, addresses); });
}

bool keeps_literal_addresses(const Graph& graph, std::size_t code) {
    Addresses addresses;
    for (const Use& use : graph.uses(code).names) {
        // The tables of the math library are only ever read.
        if (is_literal(use.text) && !use.text.starts_with("__cudart_")) addresses.insert(use.text);
    }
    if (addresses.empty()) return true;

    const std::vector<Instruction> instructions = instructions_of(graph[code].body);
    add_holders(instructions, addresses);
    for (std::span rest{instructions}; !rest.empty(); rest = rest.subspan(1)) {
        const Instruction& each = rest.front();
        const bool has_address = count_in(addresses, each.values) + count_in(addresses, each.arguments) != 0;
        if (has_address && !passes_address_on(each) && !is_printed(rest)) return false;
    }
    return true;
}

}  // namespace cuload::detail::ptx
