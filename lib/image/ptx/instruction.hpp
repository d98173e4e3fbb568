#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace cuload::detail::ptx {

struct Instruction {
    std::string_view opcode{};
    std::vector<std::string_view> modifiers{};
    /// The names outside parentheses, in order, and the one in square brackets.
    std::vector<std::string_view> operands{};
    std::string_view address{};
    /// The operands with the numbers among them, so that each has its place.
    std::vector<std::string_view> values{};
    /// The names in a call's parentheses.
    std::vector<std::string_view> arguments{};

    bool has(std::string_view modifier) const { return std::ranges::count(modifiers, modifier) != 0; }
};

/// Of a function's body, without its labels, guards and directives.
std::vector<Instruction> instructions_of(std::string_view body);

}  // namespace cuload::detail::ptx
