#pragma once

#include "image/image_data.hpp"

// Whether saved device code can work with the host code that is running.

namespace cuload::detail {

/// Throws `type_mismatch`, for an edit that takes a new build of the program.
[[noreturn]] void refuse_until_restart(std::string_view why);

/// What a kernel of the program has become. Refuses if it is gone, or takes other arguments.
const KernelInfo& successor_kernel(const KernelInfo& old, const Image& before, const Image& after);

/// Refuses unless the new code can use the old variable's bytes as they are.
void expect_same_variable(const Variable& old, const Variable& now);

/// The optimiser may turn a function's static that takes only two values into one byte, which says whether it has left
/// the first. Nothing tells that from a real byte.
bool may_be_flag(const Variable& variable) noexcept;

/// Refuses unless every kernel and variable agrees. Returns the warnings.
std::vector<std::string> expect_agreement(const Image& before, const Image& after);

/// What the initialisers with addresses say, by each variable's name, in words that are the same in every build.
using InitialAddresses = std::map<std::string, std::string>;
InitialAddresses initial_addresses(const Image& ptx);

/// A warning for each that has changed.
std::vector<std::string> compare_addresses(const InitialAddresses& before, const InitialAddresses& after);

/// What to say if some variables are gone and others are `fresh`, since they may be the same under other names.
std::optional<std::string> renaming_warning(const Image& before, const Image& after,
                                            std::span<const Variable* const> fresh);

/// What to say if the program's device code is from another release than `ours`. Only a cubin tells.
std::optional<std::string> toolkit_warning(const Image& fatbin, Version ours);

}  // namespace cuload::detail
