#pragma once

#include <variant>

#include "image/image_data.hpp"

// Cutting a PTX module up.

namespace cuload::detail {

/// The module without the kernels that are neither named nor used by what stays. Line numbers are kept.
/// PTX that is not wholly understood, or that has debug information, keeps them all, with a warning.
Image keep_kernels(const Image& ptx, const std::vector<std::string>& names);
/// The same by statements, for PTX that is understood and has no debug information.
Image with_only(const Image& ptx, ptx::Indices kernels);

/// Whether dynamic shared memory may start at a wrong address once this is compiled as relocatable code and linked.
bool loses_alignment_in_link(const ptx::Graph& module);

struct NotSplit {
    std::string reason;
};

/// Modules that link back into the whole: one for each kernel, and one for what they share.
std::variant<std::vector<std::string>, NotSplit> split_by_kernel(const Image& ptx, unsigned threads);

}  // namespace cuload::detail
