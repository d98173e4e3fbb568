#pragma once

#include <cuload/error.hpp>

#include "diagnose/host_type.hpp"

namespace cuload::detail {

/// Refuses a host type that cannot stand for the variable, or for what `part_of` gives, and names both sides.
void check_variable_type(const Variable& variable, const HostVariable& host, std::string_view image_name);

/// How the second's recorded type differs from the first's; empty if it does not, or where either does not tell.
/// Inferred layouts are left aside. Listing more or fewer members of the same struct is no difference.
std::optional<std::string> type_difference(const Layout& a, const Layout& b);
std::optional<std::string> type_difference(const Variable& a, const Variable& b);

/// What code that was compiled for the first would get wrong in the second. A member that is only renamed is no matter.
std::optional<std::string> placement_difference(const Layout& a, const Layout& b);

/// The first member of the one that has a namesake at another offset in the other.
std::optional<std::string> moved_member(const Layout& a, const Layout& b);

/// Refuses an owner's variable that cannot stand for an `extern` declaration, giving both sides.
void check_import(const Variable& declared, const Variable& owned, std::string_view image_name);

/// Refuses parameters that are not the kernel's, printing both signatures.
void check_signature(const KernelInfo& kernel, const HostSignature& host, std::string_view image_name);

bool is_inferred(const KernelInfo& kernel, std::size_t parameter) noexcept;

/// For a caller that gave only the first `given` parameters, if the rest look like those that Triton adds.
std::optional<std::string> hint_for_hidden_parameters(const KernelInfo& kernel, std::size_t given);

/// "(u64, f32, 16 bytes)", after the source's own parameters where the name has them.
std::string describe_signature(const KernelInfo& kernel);

/// How the host type differs from an annotation in its size, its alignment or where its members start.
std::optional<std::string> annotation_difference(const Layout& device, const Type& element);

}  // namespace cuload::detail
