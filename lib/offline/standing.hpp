#pragma once

#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {

/// How one image stands with a GPU and a driver.
struct Standing {
    /// False if it defines nothing, or is an input of a link whose result is there too.
    bool counts = false;
    /// The kind of entry that the driver would take.
    std::optional<Format> runs_as{};
    /// Why it takes none, where the driver is at fault and not the GPU.
    std::string too_old{};
    /// Mangled.
    std::vector<std::string> kernels{};
    /// Their names with the sizes of their parameters. Empty for a fatbin in a host file, which has no other builds.
    std::vector<std::string> signatures{};
    /// It lies among a host file's data, where a program may choose between several builds.
    bool loose = false;
    /// It has no variable, and no kernel with a parameter, so it can only show that there is a GPU.
    bool idle = false;
    /// It is too new only by its PTX version, which `cuload exec` can make up for.
    bool repairable = false;
    Version built_by{};
    std::size_t ptx_bytes = 0;
    bool relinked = false;
    /// It has code for several architectures.
    bool general = false;
    int oldest_sm = 0;
    /// It is still to be linked with others, which cannot do without it.
    bool awaits_link = false;
    /// It takes a cubin that NVIDIA does not promise to run there.
    bool is_unpromised = false;
};

/// Throws if the image cannot be read, or is 32-bit code.
Standing standing_of(const Image& image, const Target& target);

}  // namespace cuload::detail
