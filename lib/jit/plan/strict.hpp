#pragma once

#include <cuload/error.hpp>
#include <cuload/load_options.hpp>

namespace cuload::detail {

/// For a harmless repair, or an option that has no effect: adds the warning if any, or under `strict` throws the
/// refusal. Nothing else reads `strict` in a load. What would give a wrong result never comes here, as it is always
/// refused.
void warn_or_refuse(std::vector<std::string>& warnings, std::string warning, const Error& refusal,
                    const LoadOptions& options);
/// With the warning as the refusal's message.
void warn_or_refuse(std::vector<std::string>& warnings, std::string warning, Cause cause, const LoadOptions& options);

}  // namespace cuload::detail
