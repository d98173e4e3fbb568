#pragma once

#include "cache/entry.hpp"

// Templates that are instantiated by an expression, as `CompileOptions::instantiate` gives them.

namespace cuload::detail {

/// NVRTC wants a variable's address, and takes a kernel's too.
std::string address_expression(const std::string& given);

/// The unqualified name of the template.
std::string_view template_name(std::string_view expression);

/// Source to append for nvcc, which takes no expressions. With `marked` it also makes an empty kernel for each, whose
/// own name tells which symbol the expression means.
std::string instances_for_nvcc(std::span<const std::string> expressions, bool marked);

/// Turns those kernels into the record's aliases, and takes them out of the artifact's PTX.
void resolve_marks(Artifact& artifact, std::span<const std::string> expressions, std::string_view name);

}  // namespace cuload::detail
