#pragma once

#include <cuload/error.hpp>

#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {

/// The oldest that cuload itself runs on.
inline constexpr Version oldest_driver{12, 0};

enum class Purpose { load, link, link_lto };

enum class Loader { cuload, itself };

/// Refuses a driver that predates the GPU, or cuload if that is to load the code.
void check_target(const Target& target, std::string_view image_name, Loader loader = Loader::cuload);

/// The indices of the entries that suit `target`. This is the one ranking of entries.
std::vector<std::size_t> best_first(const std::vector<Entry>& entries, const Target& target, Purpose purpose);

/// What the driver links again, where a device link's result has no code for `gpu` and each of its inputs has. A file
/// does not tell which link an input went into, so these are all that it has.
std::span<const Image> inputs_to_relink(const Image& image, Arch gpu);

/// The entries that may run on `target`, best first, and last the whole fatbin if it has any that cuload does not
/// know. Each is opened, as an image of its own, only when its turn comes.
class Candidates {
public:
    Candidates(const Image& image, const Target& target, Purpose purpose);

    /// The best. If there is none, says why for each entry.
    Image first();
    std::optional<Image> next();

private:
    Image image_;
    Target target_;
    /// Indices of entries, worst first.
    std::vector<std::size_t> waiting_;
    /// Why the driver is too old for those that were passed over.
    std::string obstacles_;
    std::optional<Version> needed_;
};

/// The best entry. For a link that is never a finished cubin, unless there is nothing else.
Image select_code(const Image& image, const Target& target, Purpose purpose);

/// The PTX entry of a fatbin that suits `target` best, if any does.
std::optional<Image> select_ptx(const Image& image, const Target& target);

/// A warning if NVIDIA does not promise that this entry runs on the target.
std::optional<std::string> architecture_warning(const Image& code, const Target& target);

/// What `strict` says of an image that had to be repaired to be read.
Error explain_repairs(const Image& image);

/// PTX whose `.version` is newer than `reader` ("driver 535 (CUDA 12.2)") takes.
Error ptx_too_new(std::string_view name, Version version, std::string_view reader, Version readable,
                  std::string_view why, ErrorDetails details = {}, Arch gpu = {},
                  std::optional<Producer> compiler = Producer::nvcc);

}  // namespace cuload::detail
