#pragma once

#include <cuload/scope.hpp>

namespace cuload::detail {

/// Refuses a host type that cannot stand for the variable, giving both sides.
void check_variable_type(const Variable& variable, const VariableType& host, std::string_view image_name);

/// Refuses parameters that are not the kernel's, printing both signatures.
void check_signature(const KernelInfo& kernel, std::span<const TypeInfo> host, std::string_view image_name);

/// "(u64, f32, 16 bytes)", after the source's own parameters where the name has them.
std::string describe_signature(const KernelInfo& kernel);

/// How the host type differs from a recorded layout, starting with the first field that does; empty if it does not.
std::optional<std::string> layout_difference(const Layout& device, const VariableType& host);

}  // namespace cuload::detail
