#include <cuload/system.hpp>

#include "cuda/context.hpp"
#include "cuda/linkers.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/ptxas.hpp"
#include "cuda/toolkit.hpp"

namespace cuload {

using namespace detail;

SystemInfo system_info() {
    SystemInfo info;
    info.driver_path = installed_driver_path();
    try {
        info.driver = driver().version;
        info.devices = devices();
    } catch (const Error& error) {
        info.driver_error = error;
    }

    const Toolkit& found = toolkit();
    if (found.empty()) return info;
    info.toolkit = ptxas_version();
    if (!info.toolkit) info.toolkit = found.nvrtc.empty() ? nvjitlink_version() : nvrtc_version();
    info.toolkit_root = found.root;
    info.ptxas = found.ptxas;
    info.nvcc = found.nvcc;
    info.nvrtc = found.nvrtc;
    info.nvjitlink = found.nvjitlink;
    info.device_runtime = found.device_runtime;
    info.include_paths = found.include_paths;
    return info;
}

std::string_view version() noexcept { return CULOAD_VERSION; }

}  // namespace cuload
