#pragma once

#include "cuda/linkers.hpp"
#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {

/// libcudadevrt.a, which code that launches kernels must be linked with.
struct DeviceRuntime {
    LinkItem archive;
    /// Its entry for the target.
    Image code;
};

/// Throws if the archive is missing or has nothing for the target. `user` is the image that needs it.
DeviceRuntime device_runtime(const Target& target, std::string_view user);

}  // namespace cuload::detail
