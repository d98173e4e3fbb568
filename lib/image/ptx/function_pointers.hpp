#pragma once

#include "image/ptx/graph.hpp"

namespace cuload::detail::ptx {

/// Marks the variables that a function's address is stored to, or that an indirect call's target is loaded from.
/// Their values cannot tell: in a whole program a function pointer is a small index into a table.
void mark_function_pointers(Outline& outline);

/// A function whose address some code or some variable's initialiser takes.
struct TakenAddress {
    const Statement* function;
    const Statement* taker;
};

/// It reads all of the code.
std::vector<TakenAddress> taken_addresses(const Graph& module);

}  // namespace cuload::detail::ptx
