#include "jit/source/host_macros.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// What the compiler that built cuload defines. Sorted.
constexpr std::string_view of_this_host[] = {
#include "host_macros.inc"
};

/// Those of them that NVRTC defines alike.
constexpr std::string_view in_both =
    " NULL assert CUDART_VERSION __LP64__ __STDC__ __STDC_HOSTED__ __cplusplus __align__ __constant__ __device__"
    " __forceinline__ __global__ __grid_constant__ __host__ __launch_bounds__ __managed__ __shared__ ";

bool is_in(std::string_view list, std::string_view name) { return contains(list, fmt::format(" {} ", name)); }

}  // namespace

bool is_host_macro(std::string_view name) {
    // What nvcc itself adds, and what another host compiler or other options of it would.
    return starts_with_any(name, {"__NVCC__",
                                  "__CUDACC_EXTENDED_LAMBDA__",
                                  "__CUDACC_RELAXED_CONSTEXPR__",
                                  "CUDA_DOUBLE_MATH",
                                  "__CUDA_AND_AT_LEAST",
                                  "__NV_GLIBCXX",
                                  "__SM_",
                                  "__DEVICE_",
                                  "__MATH_FUNCTIONS",
                                  "__GNUC",
                                  "__clang",
                                  "__GLIBC",
                                  "_GLIBCXX",
                                  "__AVX",
                                  "__SSE",
                                  "__FMA",
                                  "__F16C",
                                  "__ARM_",
                                  "_OPENMP",
                                  "__OPTIMIZE",
                                  "__FAST_MATH",
                                  "_REENTRANT",
                                  "__CHAR_UNSIGNED"}) ||
           (std::ranges::binary_search(of_this_host, name) && !is_in(in_both, name));
}

std::optional<bool> is_defined_for_nvrtc(std::string_view name) {
    if (is_in(" __CUDACC_RTC__ __CUDACC__ __CUDA_ARCH__ __cplusplus ", name)) return true;
    constexpr std::string_view elsewhere =
        " _WIN32 _WIN64 _MSC_VER __APPLE__ __CUDA__ __HIP__ __HIPCC__ __HIP_DEVICE_COMPILE__ __OPENCL_VERSION__"
        " __INTELLISENSE__ ";
    return is_in(elsewhere, name) ? std::optional{false} : std::nullopt;
}

}  // namespace cuload::detail
