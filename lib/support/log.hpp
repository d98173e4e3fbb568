#pragma once

#include <fmt/core.h>

#include <cuload/log.hpp>

namespace cuload::detail {

/// Whether the application's sink called into cuload. The code that logged may then be holding any lock.
bool in_log_sink() noexcept;

/// How many swap locks this thread holds. A sink may use a plugin, and a compile would hold up every other thread's
/// handles, so both assert that it is 0.
inline thread_local int swap_locks_held = 0;

bool log_enabled(LogLevel level) noexcept;
void write_log(LogLevel level, std::string_view message) noexcept;

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
    if (log_enabled(level)) write_log(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace cuload::detail
