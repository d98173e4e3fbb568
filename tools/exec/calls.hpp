#pragma once

#include <cuda.h>

#include <cuload/target.hpp>

// The headers of CUDA 12.0 lack these.
// NOLINTBEGIN(readability-*)
extern "C" {
CUresult cuFuncGetName(const char** name, CUfunction hfunc);
CUresult cuKernelGetLibrary(CUlibrary* pLib, CUkernel kernel);
CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned numKernels, CUlibrary lib);
CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary lib);
CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned numFunctions, CUmodule mod);
CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule mod);
}
// NOLINTEND(readability-*)

namespace cuload::exec {

/// The newest release whose every call on a library or a module is listed below. A later driver may have one more,
/// which would see through a stand-in, so none is made there.
inline constexpr Version calls_known_up_to{13, 5};

// The calls that the forwarder defines, each with the version that gave it its signature.
#define CULOAD_FORWARDED_CALLS(X)         \
    X(cuFuncGetModule, 11000)             \
    X(cuGetProcAddress, 12000)            \
    X(cuKernelGetFunction, 12000)         \
    X(cuKernelGetLibrary, 12050)          \
    X(cuLibraryEnumerateKernels, 12040)   \
    X(cuLibraryGetGlobal, 12000)          \
    X(cuLibraryGetKernel, 12000)          \
    X(cuLibraryGetKernelCount, 12040)     \
    X(cuLibraryGetManaged, 12000)         \
    X(cuLibraryGetModule, 12000)          \
    X(cuLibraryGetUnifiedFunction, 12000) \
    X(cuLibraryLoadData, 12000)           \
    X(cuLibraryLoadFromFile, 12000)       \
    X(cuLibraryUnload, 12000)             \
    X(cuLinkAddData, 6050)                \
    X(cuLinkAddFile, 6050)                \
    X(cuLinkComplete, 5050)               \
    X(cuLinkDestroy, 5050)                \
    X(cuModuleEnumerateFunctions, 12040)  \
    X(cuModuleGetFunction, 2000)          \
    X(cuModuleGetFunctionCount, 12040)    \
    X(cuModuleGetGlobal, 3020)            \
    X(cuModuleGetSurfRef, 3000)           \
    X(cuModuleGetTexRef, 2000)            \
    X(cuModuleLoad, 2000)                 \
    X(cuModuleLoadData, 2000)             \
    X(cuModuleLoadDataEx, 2010)           \
    X(cuModuleLoadFatBinary, 2000)

/// The driver's own functions. One that it lacks gives `CUDA_ERROR_NOT_SUPPORTED`.
struct Real {
#define CULOAD_MEMBER(name, version) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
    CULOAD_FORWARDED_CALLS(CULOAD_MEMBER)
    CULOAD_MEMBER(cuDeviceGetCount, 2000)
    CULOAD_MEMBER(cuFuncGetName, 12030)
#undef CULOAD_MEMBER
};

const Real& real();

/// Whether the program has started the driver in this process. Until then, every call goes to it untouched.
bool is_started();

}  // namespace cuload::exec
