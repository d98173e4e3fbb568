#pragma once

#include "image/image_data.hpp"

// Templates that are instantiated by an expression, as `CompileOptions::instantiate` gives them.

namespace cuload::detail {

/// NVRTC wants a variable's address, and takes a kernel's too.
std::string address_expression(const std::string& given);

/// The unqualified name of the template.
std::string_view template_name(std::string_view expression);

/// Source to append for nvcc, which takes no expressions. With `marked` it also makes an empty kernel for each, whose
/// own name tells which symbol the expression means.
std::string instances_for_nvcc(std::span<const std::string> expressions, bool marked);

/// The symbol in `ptx` of each expression, by the kernels in `marked`, which is PTX from the same source.
std::map<std::string, std::string> read_marks(const Image& marked, const Image& ptx,
                                              std::span<const std::string> expressions);

/// It must have no debug information, from which a kernel cannot be taken out.
Image without_marks(const Image& marked);

}  // namespace cuload::detail
