#pragma once

#include "image/ptx/graph.hpp"

namespace cuload::detail::ptx {

/// An address in the constant space means something only in one module's bank. This is whether a function surely keeps
/// such addresses to itself: each comes from a variable's name, goes only through arithmetic, and ends in a load.
bool keeps_constant_addresses(const Graph& graph, std::size_t code);

/// Whether a function only reads and prints the literals that it names, and so cannot tell them from copies.
bool keeps_literal_addresses(const Graph& graph, std::size_t code);

}  // namespace cuload::detail::ptx
