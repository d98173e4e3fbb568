#pragma once

#include <cuload/callback.hpp>
#include <string_view>

namespace cuload {

enum class LogLevel { debug, info, warning, error, off };

using LogSink = Callback<void(LogLevel, std::string_view)>;

/// Sends messages of `level` and above to `sink`, one call at a time, from whichever thread logs them.
/// The sink may call cuload; what those calls would log is dropped.
/// An empty sink restores the default: standard error at the level in `CULOAD_LOG`, or silence without it.
CULOAD_API void set_log_sink(LogSink sink, LogLevel level = LogLevel::warning);

}  // namespace cuload
