#include "rewrite/pointer_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "diagnose/ptx_errors.hpp"
#include "image/symbols/symbols.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t cell_bytes = 8;

}  // namespace

PointerTable::PointerTable(std::size_t number, const ptx::Graph& module, const Indices& variables,
                           std::size_t constant_bytes)
    : name{fmt::format("{}{}", pointer_table_prefix, number)},
      statements_{variables.begin(), variables.end()},
      space_{constant_bytes + cell_bytes * (variables.size() + 1) <= constant_limit ? ".const" : ".global"} {
    for (const std::size_t i : variables) symbols.emplace_back(module[i].name);
}

std::string PointerTable::declaration() const {
    return symbols.empty() ? "" : fmt::format(".visible {} .align 8 .u64 {}[{}];", space_, name, symbols.size());
}

std::string PointerTable::prologue(const ptx::Uses& function) const {
    Indices cells;
    for (const ptx::Use& use : function.names) {
        const auto found = std::ranges::lower_bound(statements_, use.statement);
        if (found != statements_.end() && *found == use.statement)
            cells.insert(static_cast<std::size_t>(found - statements_.begin()));
    }
    std::string text;
    for (const std::size_t cell : cells)
        text +=
            fmt::format(" .reg .u64 {0}; ld{1}.u64 {0}, [{2}+{3}];", symbols[cell], space_, name, cell * cell_bytes);
    return text;
}

std::size_t constant_bytes_of(const ptx::Statement& statement) noexcept {
    return statement.is_constant() ? statement.bytes + statement.alignment - 1 : 0;
}

}  // namespace cuload::detail
