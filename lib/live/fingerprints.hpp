#pragma once

#include "image/image_data.hpp"

namespace cuload::detail {

/// Tells whether two builds have the same code, wherever they were built and whatever else is in them.
/// Everything goes by its source name.
struct Fingerprints {
    /// Another build may have spelt the path of the same file otherwise.
    enum class Paths : bool { ignored, count };

    /// Of PTX, or of a cubin, for which only `kernels` is filled, and has its functions too.
    Fingerprints(const Image& code, Paths paths);

    /// Each with all that it calls, and the declarations of the variables that it uses.
    std::map<std::string, Digest> kernels;
    /// The same for the functions whose addresses are taken.
    std::map<std::string, Digest> addressed;
    /// What the initialisers that have addresses in them say.
    std::map<std::string, Digest> initialisers;
    /// The kernels that call through a pointer, or take the address of a function.
    std::set<std::string> with_pointers;
};

}  // namespace cuload::detail
