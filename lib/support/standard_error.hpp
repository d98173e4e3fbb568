#pragma once

#include <cuload/log.hpp>

// Where the log goes unless the application takes it.

namespace cuload::detail {

LogSink standard_error_sink();

/// The level of a name such as "debug"; `off` for anything else.
LogLevel log_level_named(std::string_view name);

}  // namespace cuload::detail
