#pragma once

#include <cuload/error.hpp>
#include <cuload/target.hpp>
#include <vector>

namespace cuload {

struct DeviceInfo {
    int ordinal = 0;
    std::string name{};
    Arch arch{};
};

/// What was found on this machine. A path is empty where that part is missing.
struct SystemInfo {
    std::optional<Version> driver{};
    std::string driver_path{};
    /// Why there is no usable driver or device.
    std::optional<Error> driver_error{};
    std::vector<DeviceInfo> devices{};

    std::optional<Version> toolkit{};
    std::string toolkit_root{};
    std::string ptxas{};
    std::string nvrtc{};
    std::string nvjitlink{};
    std::string device_runtime{};
    std::vector<std::string> include_paths{};
    std::string nvcc{};
};

CULOAD_API SystemInfo system_info();

/// This library's version, such as "0.4.0".
CULOAD_API std::string_view version() noexcept;

}  // namespace cuload
