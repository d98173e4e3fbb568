#include "target/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

namespace cuload::detail {
namespace {

struct Known {
    int result;
    std::string_view name;
    bool sticky = false;
};

constexpr Known known[] = {
    {1, "INVALID_VALUE"},
    {2, "OUT_OF_MEMORY"},
    {3, "NOT_INITIALIZED"},
    {4, "DEINITIALIZED"},
    {34, "STUB_LIBRARY"},
    {46, "DEVICE_UNAVAILABLE"},
    {100, "NO_DEVICE"},
    {101, "INVALID_DEVICE"},
    {200, "INVALID_IMAGE"},
    {201, "INVALID_CONTEXT"},
    {209, "NO_BINARY_FOR_GPU"},
    {214, "ECC_UNCORRECTABLE", true},
    {218, "INVALID_PTX"},
    {220, "NVLINK_UNCORRECTABLE", true},
    {221, "JIT_COMPILER_NOT_FOUND"},
    {222, "UNSUPPORTED_PTX_VERSION"},
    {223, "JIT_COMPILATION_DISABLED"},
    {226, "CONTAINED", true},
    {300, "INVALID_SOURCE"},
    {302, "SHARED_OBJECT_SYMBOL_NOT_FOUND"},
    {303, "SHARED_OBJECT_INIT_FAILED"},
    {304, "OPERATING_SYSTEM"},
    {400, "INVALID_HANDLE"},
    {500, "NOT_FOUND"},
    {700, "ILLEGAL_ADDRESS", true},
    {701, "LAUNCH_OUT_OF_RESOURCES"},
    {702, "LAUNCH_TIMEOUT", true},
    {709, "CONTEXT_IS_DESTROYED"},
    {710, "ASSERT", true},
    {714, "HARDWARE_STACK_ERROR", true},
    {715, "ILLEGAL_INSTRUCTION", true},
    {716, "MISALIGNED_ADDRESS", true},
    {717, "INVALID_ADDRESS_SPACE", true},
    {718, "INVALID_PC", true},
    {719, "LAUNCH_FAILED", true},
    {720, "COOPERATIVE_LAUNCH_TOO_LARGE"},
    {721, "TENSOR_MEMORY_LEAK", true},
    {800, "NOT_PERMITTED"},
    {801, "NOT_SUPPORTED"},
    {802, "SYSTEM_NOT_READY"},
    {803, "SYSTEM_DRIVER_MISMATCH"},
    {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE"},
    {810, "MPS_CLIENT_TERMINATED", true},
    {900, "STREAM_CAPTURE_UNSUPPORTED"},
    {901, "STREAM_CAPTURE_INVALIDATED"},
    {906, "STREAM_CAPTURE_IMPLICIT"},
    {911, "EXTERNAL_DEVICE", true},
    {912, "INVALID_CLUSTER_SIZE"},
    {999, "UNKNOWN"},
};

const Known* find(int result) noexcept {
    const auto* const found = std::ranges::find(known, result, &Known::result);
    return found == std::end(known) ? nullptr : found;
}

}  // namespace

std::string result_name(int result) {
    const Known* const found = find(result);
    return found == nullptr ? fmt::format("CUresult {}", result)
                            : fmt::format("CUDA_ERROR_{} ({})", found->name, result);
}

bool is_sticky(int result) noexcept {
    const Known* const found = find(result);
    return found != nullptr && found->sticky;
}

}  // namespace cuload::detail
