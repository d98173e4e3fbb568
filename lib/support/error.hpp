#pragma once

#include <fmt/core.h>

#include <cuload/error.hpp>
#include <string>
#include <string_view>

namespace cuload::detail {

[[noreturn]] void fail(Cause cause, std::string_view message, std::string hint);

/// Throws `too_large` if `value` is past `limit`. `field` is the member of `Limits` that sets it.
void enforce_limit(std::size_t value, std::size_t limit, std::string_view name, std::string_view what,
                   std::string_view field);

/// The exception in flight as an `Error`, whatever its type. Call it only inside a handler.
Error current_error(Cause of_others = Cause::internal);

}  // namespace cuload::detail
