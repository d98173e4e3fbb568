#pragma once

#include <unistd.h>

#include <filesystem>
#include <string_view>

// The folder of one run of `cuload exec`, which the tool makes and the forwarder is loaded from. A message waits there
// while the program may yet do without the code that failed, so that it is said even if the program is killed.

namespace cuload::exec {

inline constexpr const char* driver_name = "libcuda.so.1";
/// Each name under which programs ask for the driver leads to the forwarder.
inline constexpr const char* forwarder_links[] = {driver_name, "libcuda.so"};
inline constexpr const char* driver_link = "libcuload-driver.so";
/// A file of this name turns every change off.
inline constexpr const char* explain_only_mark = "explain-only";
inline constexpr const char* waiting_extension = ".waiting";
/// Such a message does not fall due. It is said only if it is still there at the end.
inline constexpr const char* aside_extension = ".aside";

/// Writes the message of this file to standard error, unless some process of the run has done so.
inline void say_once(std::filesystem::path file, std::string_view message) {
    std::error_code folder_is_gone;
    std::filesystem::remove(file, folder_is_gone);
    if (!std::filesystem::create_directory(file.replace_extension(".said"), folder_is_gone) && !folder_is_gone) return;
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, message.data(), message.size());
}

}  // namespace cuload::exec
