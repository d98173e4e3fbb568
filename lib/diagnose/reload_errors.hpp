#pragma once

#include <cuload/error.hpp>

#include "diagnose/host_type.hpp"

// Why a handle cannot follow its symbol into new code. `now` is null where the symbol has gone.

namespace cuload::detail {

/// What a handle takes its variable for.
struct VariableUse {
    const HostVariable& type;
    /// It takes on another length.
    bool stretches;
    /// Other code is compiled for the variable as it was.
    bool imported;
    /// To a member of it, or empty.
    std::string_view path{};
    /// It has a range of the bytes.
    bool is_slice = false;
};

/// What the new code would get wrong in memory that was laid out for the old, as far as both are known.
std::optional<std::string> pointee_difference(const Parameter& old, const Parameter& now);

std::optional<Error> variable_misfit(const Variable& old, const Variable* now, const Image& image,
                                     const VariableUse& use);
/// `types` are empty for a handle that has none.
std::optional<Error> kernel_misfit(const KernelInfo& old, const KernelInfo* now, const Image& image,
                                   const HostSignature& types);

/// The misfit of a kernel whose arguments lead to function pointers or virtual tables that the new code has not.
Error outdated_arguments(const KernelInfo& old, const Image& image);

/// The error of a reload that a misfit stands in the way of.
Error refuse_reload(const Error& misfit);

}  // namespace cuload::detail
