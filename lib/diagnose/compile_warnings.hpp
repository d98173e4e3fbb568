#pragma once

#include "image/image_data.hpp"

// The few warnings in a compiler's log which mean that the code does not do what its source says.

namespace cuload::detail {

/// Something that is said of one line of source.
struct Remark {
    std::string file;
    int line;
    std::string text;

    /// "FILE:LINE: TEXT".
    std::string str() const;
    friend bool operator==(const Remark&, const Remark&) = default;
};

/// In PTX with debug information, each call that nvcc has left out is still there, through a null pointer.
struct PointerCall {
    std::string caller;
    int line;
    bool is_null;
};

/// What may call a module's functions from outside.
enum class Callers { only_kernels, other_modules };

/// Those that device code can reach.
std::vector<PointerCall> pointer_calls(const Image& debug_ptx, Callers callers);

/// A call from a `__host__ __device__` function to a host function, which nvcc leaves out of device code.
struct HostCall {
    /// `unplaced` was seen only as the source was parsed: it is in no device code, or else it is virtual.
    enum class Callee { constexpr_of_std, other, unplaced };

    Remark remark;
    std::string caller;
    Callee callee;

    bool is(const PointerCall& call) const noexcept;
};

/// All that nvcc warns of, whether or not a kernel reaches them.
std::vector<HostCall> host_calls(std::string_view log);

/// The `__shared__` variables whose constructors are not run.
std::vector<Remark> constructors_left_out(std::string_view log);

/// The attributes and pragmas that NVRTC ignored, but for those that only steer a compiler's messages.
std::vector<Remark> ignored_by_nvrtc(std::string_view log);

/// The `extern` variables that a whole-program compile defined on its own, by their source names.
std::vector<std::string> externs_made_static(std::string_view log);

}  // namespace cuload::detail
