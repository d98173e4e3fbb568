#pragma once

#include "image/image_data.hpp"

namespace cuload::detail {

/// Every image in the data; never none.
std::vector<Image> read_images(const Blob& given, std::string_view raw_name, const Limits& limits);

/// For a host file or a folder in which nothing was found. `what` says so, and the rest what cuload cannot see.
[[noreturn]] void refuse_unseen(std::string_view what, const std::vector<std::string>& needed = {});

/// Whether a file that starts so cannot be source code, though it may be a damaged image.
bool starts_like_image(const Blob& start);

enum class Signature {
    other,
    /// An image, or a host file that may hold some.
    code,
    /// An empty file, or a git-lfs pointer.
    placeholder,
    /// A zip, or a thin archive.
    archive,
    /// Ptex, whose files end in .ptx too.
    texture,
};

/// By the start of a file alone.
Signature signature_of(const std::string& path);

/// The one image that the data holds, or the one that `options` chooses.
Image read_image(const Blob& blob, std::string_view name, const ReadOptions& options);

/// As `read_image`, but all of the images where they are relocatable parts of one program, as in an archive from -dc.
/// Among several others, the one that has these `names` is chosen, with code for `gpu` if there is a choice.
std::vector<Image> read_program(const Blob& blob, std::string_view name, const ReadOptions& options,
                                std::span<const std::string> names, Arch gpu);

/// The one that `options` chooses among a file's images, or the only one that matters.
Image choose_image(const std::vector<Image>& all, std::string_view name, const ReadOptions& options);

/// Those of a file's images that matter to a load or a link: not the hollow ones, nor link inputs whose result is there
/// too, nor loose ones beside others.
std::vector<Image> significant_images(const std::vector<Image>& images);

}  // namespace cuload::detail
