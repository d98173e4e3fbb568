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

/// A call from a `__host__ __device__` function to a host function, which nvcc leaves out of device code.
struct HostCall {
    Remark remark;
    std::string caller;
    /// --expt-relaxed-constexpr would allow it.
    bool is_constexpr;
};

/// All that nvcc warns of, whether or not a kernel reaches them.
std::vector<HostCall> host_calls(std::string_view log);

/// What may call a module's functions from outside.
enum class Callers { only_kernels, other_modules };

/// The first of these calls that device code can reach, or null. nvcc also warns of those in functions that only the
/// host uses, but in PTX with debug information each call that it left out is still there, through a null pointer.
const HostCall* find_reached(std::span<const HostCall> calls, const Image& debug_ptx, Callers callers);

/// The `__shared__` variables whose constructors are not run.
std::vector<Remark> constructors_left_out(std::string_view log);

/// The attributes and pragmas that NVRTC ignored, but for those that only steer a compiler's messages.
std::vector<Remark> ignored_by_nvrtc(std::string_view log);

/// The `extern` variables that a whole-program compile defined on its own, by their source names.
std::vector<std::string> externs_made_static(std::string_view log);

}  // namespace cuload::detail
