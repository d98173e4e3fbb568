#pragma once

#include <cuload/load_options.hpp>

namespace cuload {

/// The finished cubin that loading these files on `arch` would run, made without a GPU: a lone file is
/// compiled as a whole program, several are linked. The default `arch` is the current device's.
CULOAD_API Image build(const std::vector<Path>& files, std::optional<Arch> arch = {}, const LoadOptions& options = {});
CULOAD_API Image build(const Image& image, std::optional<Arch> arch = {}, const LoadOptions& options = {});

/// Whether cuload takes this file for CUDA C++: it has a source file's ending and holds no image.
CULOAD_API bool is_source_file(const Path& path);

}  // namespace cuload
