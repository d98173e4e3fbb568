#pragma once

#include <cuload/library.hpp>

#include "image/reach.hpp"
#include "target/compatibility.hpp"

// Whether a library can load its own images. It hands them to the driver as they are, so nothing is repaired.

namespace cuload::detail {

/// What is kept of one file once its images are let go of.
struct FileVerdict {
    /// Without the notes that are made from the counts below.
    LibraryReport report{};
    Reach reach{};
    /// Of the images that run: those which the driver compiles, those which take nvJitLink, and those which only the
    /// driver can read.
    std::size_t from_ptx = 0;
    std::size_t as_lto = 0;
    std::size_t unread = 0;
    /// The newest release that built a part of it.
    Version built_by{};
    /// It passes, and also holds code for other GPUs, which is no loss.
    bool serves_other_gpus = false;
    /// It is refused only for PTX that `cuload exec` can repair.
    bool repairable = false;
    /// Of a file that is only device code and has kernels: the same for each build of that code.
    std::optional<Digest> kernels{};
};

struct Terms {
    bool strict = false;
    bool driver_only = false;
    std::vector<std::string> require{};
};

/// Throws where an image cannot be used on any GPU. `terms.require` is left to the caller.
FileVerdict judge_file(const std::vector<Image>& images, const Target& target, const Terms& terms,
                       const ProgressCallback& progress);

/// The first few, each on a line of its own.
std::string some_of(const std::vector<std::string>& kernels);

enum class Presence { absent, elsewhere, runs };

/// Whether the images have a symbol, and have it for this GPU.
Presence presence_of(std::string_view symbol, const std::vector<Image>& images, Arch gpu);
Error only_elsewhere(std::string_view name, std::string_view symbol, const Target& target);

/// A refusal that says where the code does run, and what to do. `cause` is `wrong_architecture` or `driver_too_old`.
Error refusal_of(Cause cause, std::string_view message, const FileVerdict& verdict, const Target& target,
                 std::optional<Producer> compiler);

}  // namespace cuload::detail
