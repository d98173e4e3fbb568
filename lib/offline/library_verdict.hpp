#pragma once

#include <cuload/library.hpp>

#include "target/compatibility.hpp"

// Whether a library can load its own images. It hands them to the driver as they are, so nothing is repaired.

namespace cuload::detail {

/// How one image stands with a GPU and a driver.
struct Standing {
    /// False if it defines nothing, or is an input of a link whose result is there too.
    bool counts = false;
    /// The kind of entry that the driver would take.
    std::optional<Format> runs_as{};
    /// Why there is none.
    std::optional<Error> refusal{};
    /// Mangled.
    std::vector<std::string> kernels{};
};

Standing standing_of(const Image& image, const Target& target);

/// Fills in the counts, the missing kernels and the warnings, and throws a refusal.
void judge_library(const std::vector<Image>& images, const std::vector<Standing>& standings, const Target& target,
                   bool strict, LibraryReport& report);

}  // namespace cuload::detail
