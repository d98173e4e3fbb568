#pragma once

#include <map>

#include "image/image_data.hpp"

namespace cuload::detail {

/// What every input of a link must agree on for a symbol that it defines or uses.
struct Interface {
    /// "a __constant__ variable", or a function's parameter and result sizes.
    std::string description;
    /// Of a variable; 0 for an array declared without one.
    std::size_t size = 0;
};

using Interfaces = std::map<std::string, Interface, std::less<>>;

/// By symbol, for PTX or a relocatable cubin. Symbols that the image does not describe are left out.
Interfaces interfaces_of(const Image& image);

/// The symbols that each device function names. Those that a kernel or an initialiser names are under "".
using References = std::multimap<std::string_view, std::string_view>;

enum class Kernels : bool { nameless, named };

/// Of PTX or a relocatable cubin, which must outlive the result. With `named`, a kernel counts as a device function.
References references_of(const Image& image, Kernels listing = Kernels::nameless);

}  // namespace cuload::detail
