#pragma once

#include <cuload/error.hpp>
#include <cuload/scope.hpp>

namespace cuload::detail {

/// A difference that only the compiler's types show, which the caller warns of. The checks that return one throw for
/// any other difference.
using Mismatch = std::optional<Error>;

/// Refuses a host type that cannot stand for the variable, giving both sides.
Mismatch check_variable_type(const Variable& variable, const VariableType& host, std::string_view image_name);
/// The same for what `part_of` gives, where every mismatch is a refusal.
void check_member_type(const Variable& member, const VariableType& host, std::string_view image_name);

/// How the second's recorded type differs from the first's; empty if it does not, or where either does not tell.
/// Inferred layouts are left aside. Listing more or fewer members of the same struct is no difference.
std::optional<std::string> type_difference(const Layout& a, const Layout& b);
std::optional<std::string> type_difference(const Variable& a, const Variable& b);

/// What code that was compiled for the first would get wrong in the second. A member that is only renamed is no matter.
std::optional<std::string> placement_difference(const Layout& a, const Layout& b);

/// Refuses an owner's variable that cannot stand for an `extern` declaration, giving both sides.
Mismatch check_import(const Variable& declared, const Variable& owned, std::string_view image_name);

/// Refuses parameters that are not the kernel's, printing both signatures.
Mismatch check_signature(const KernelInfo& kernel, std::span<const TypeInfo> host, std::string_view image_name);

bool is_inferred(const KernelInfo& kernel, std::size_t parameter) noexcept;

/// For a caller that gave only the first `given` parameters, if the rest look like those that Triton adds.
std::optional<std::string> hint_for_hidden_parameters(const KernelInfo& kernel, std::size_t given);

/// "(u64, f32, 16 bytes)", after the source's own parameters where the name has them.
std::string describe_signature(const KernelInfo& kernel);

/// The first of the device's scalars that the host type has not in the same place; empty if there is none. Both sides
/// repeat, so that an array of `float` may stand for one of `float2`, or the other way round.
std::optional<std::string> shape_difference(const Layout& device, const TypeInfo& element);

/// How the host type differs from a recorded layout, starting with the first field that does; empty if it does not.
std::optional<std::string> layout_difference(const Layout& device, const TypeInfo& element);

}  // namespace cuload::detail
