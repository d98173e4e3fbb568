#pragma once

#include <string>

namespace cuload::detail {

/// The `CUresult`s that the layers without <cuda.h> tell apart. They are part of the driver's ABI.
enum class DriverResult : int {
    out_of_memory = 2,
    invalid_image = 200,
    no_binary_for_gpu = 209,
    invalid_ptx = 218,
    jit_compiler_not_found = 221,
    unsupported_ptx_version = 222,
    jit_compilation_disabled = 223,
};

/// "CUDA_ERROR_INVALID_PTX (218)". Needs no driver.
std::string result_name(int result);

/// Whether a result reports an earlier fault, after which only a new process can use the GPU.
bool is_sticky(int result) noexcept;

}  // namespace cuload::detail
