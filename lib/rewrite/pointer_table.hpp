#pragma once

#include "rewrite/piece_writer.hpp"

namespace cuload::detail {

/// How a unit of code reaches variables whose storage lies elsewhere: through an array of their addresses, which is
/// filled after the load. The compiler reaches a module's own variables in much the same way, so the machine code is
/// as good, and the text holds no address, so caches still hit.
struct PointerTable {
    std::string name{};
    /// What each cell points at.
    std::vector<std::string> symbols{};

    /// For a table that is only to be filled.
    PointerTable() = default;
    /// `constant_bytes` are those that the unit has already. With a full bank, the table goes to global memory.
    PointerTable(std::size_t number, const ptx::Graph& module, const Indices& variables, std::size_t constant_bytes);

    /// On one line, and empty for a table with no cells.
    std::string declaration() const;
    /// The first statements of a function, on one line. A register may have any name, so no instruction changes.
    std::string prologue(const ptx::Uses& function) const;

private:
    std::vector<std::size_t> statements_;
    std::string_view space_;
};

/// What a variable adds to the constant bank at most, with its padding.
std::size_t constant_bytes_of(const ptx::Statement& statement) noexcept;

}  // namespace cuload::detail
