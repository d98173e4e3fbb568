#pragma once

#include <cuload/image.hpp>
#include <cuload/load_options.hpp>

namespace cuload {

/// The finished cubin that loading these files on `arch` would run, made without a GPU: a lone file is
/// compiled as a whole program, several are linked. The default `arch` is the current device's.
/// Throws what `Module::load` would, or `no_toolkit`.
CULOAD_API Image build(const std::vector<Path>& files, std::optional<Arch> arch = {}, const LoadOptions& options = {});
CULOAD_API Image build(const Image& image, std::optional<Arch> arch = {}, const LoadOptions& options = {});

/// A template, so that a list in braces still means the first form.
template <class Name>
    requires std::is_convertible_v<const Name&, Path>
Image build(const Name& file, std::optional<Arch> arch = {}, const LoadOptions& options = {}) {
    return build(std::vector<Path>{file}, arch, options);
}

/// The first half of `build`: one source file as the PTX or LTO-IR that `options.compile.output` asks for.
CULOAD_API Image build_portable(const Path& source, std::optional<Arch> arch, const LoadOptions& options);

/// One fatbin with every entry of these images, which are builds of the same code for different GPUs.
/// Throws `invalid_argument` if there are none.
CULOAD_API Image bundle(const std::vector<Image>& images);

/// Whether cuload takes this file for CUDA C++: it has a source file's ending and holds no image.
CULOAD_API bool is_source_file(const Path& path);

}  // namespace cuload
