#pragma once

#include "image/image_data.hpp"

namespace cuload::detail {

/// What keeps the kernels of one source from being optimised each by itself. Both sets hold their symbols.
struct Ties {
    /// `listing` is all of the source, not optimised, and `bare` is what the optimiser keeps of it with no kernel.
    Ties(const Image& listing, const Image& bare, unsigned threads);

    /// Those with function pointers or virtual calls, and those that reach a variable which the optimiser would be free
    /// to change if it did not see all its users: a function's static, or one that is initialised with an address.
    /// Also those that seem to synchronise the grid, since a launch is checked by whether they really do.
    std::set<std::string> tied;
    /// Those that reach a constant. Whether they give its address away shows only once they are optimised.
    std::set<std::string> with_constants;
};

/// The symbols of the kernels that name one of these statements, directly or through functions.
std::set<std::string> kernels_using(const ptx::Graph& module, ptx::Indices statements);

}  // namespace cuload::detail
