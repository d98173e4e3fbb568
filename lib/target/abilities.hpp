#pragma once

#include <cuload/target.hpp>

namespace cuload::detail {

/// What the tools and the driver of one CUDA release can do. Nothing else compares a release with a number.
struct Abilities {
    /// The oldest GPU that its compilers build for.
    int oldest_sm;
    /// The driver loads a library only where it is used, unless eager loading is asked for.
    bool lazy_libraries;
    /// nvJitLink takes libcudadevrt.a as an archive, where it used to crash on it.
    bool links_archives;
    bool linker_has_cache;
    /// ptxas, and the one inside nvJitLink, take --split-compile.
    bool split_compile;
    bool precompiled_headers;
    bool nvrtc_has_cache;
    /// Targets such as sm_100f.
    bool families;
    /// nvJitLink reports undefined references in its log, and not on standard error.
    bool linker_logs_undefined;
    /// NVRTC's time trace names the headers that it opened.
    bool lists_headers;
    /// nvJitLink takes -r.
    bool links_partially;
    /// nvcc takes -ltoir, and not only writes LTO-IR into a fatbin.
    bool nvcc_writes_lto;
    /// The driver takes CU_JIT_SPLIT_COMPILE.
    bool driver_split_compile;
    /// nvcc takes --fdevice-syntax-only.
    bool nvcc_checks_syntax_only;
};

/// A release newer than the table has its last row.
const Abilities& abilities_of(Version release) noexcept;

/// Whether that release's compilers build for the GPU.
bool knows_gpu(Version toolkit, Arch gpu) noexcept;

/// Whether that release's linker takes a relocatable cubin when it links for `output`. This is narrower than what runs.
/// A release newer than the table takes what the newest does.
bool links_into(Version linker, Arch cubin, Arch output) noexcept;

}  // namespace cuload::detail
