#pragma once

#include <cuload/image.hpp>

namespace cuload {

/// A header that exists only in memory, found by `#include "name"`.
struct Header {
    std::string name{};
    std::string text{};

    friend bool operator==(const Header&, const Header&) = default;
};

enum class Compiler {
    /// nvcc for a file, and NVRTC for a string. The other is tried if that one is missing or refuses the source.
    automatic,
    nvrtc,
    nvcc,
    /// As `automatic`, but a file goes to NVRTC first too: for a host that has no build of its own to agree with.
    nvrtc_first,
};

struct CompileOptions {
    /// Searched after the including file's own folder, and before the toolkit's headers.
    std::vector<Path> include_paths{};
    std::vector<Header> headers{};
    /// `NAME` or `NAME=VALUE`.
    std::vector<std::string> defines{};
    /// 17 means C++17.
    int standard = 17;
    /// The default is the current device's.
    std::optional<Arch> arch{};
    /// Templates to instantiate, such as `gemm<real, 128>`; lookups then take the same expression.
    std::vector<std::string> instantiate{};
    /// Passed to the compiler as they are.
    std::vector<std::string> options{};
    /// `cubin`, `ptx` or `lto`.
    Format output = Format::cubin;
    /// Code for a `Linker`, as `-rdc=true` makes. Source that launches kernels gets it unasked.
    bool relocatable = false;
    bool cache = true;
    /// For the source and its own headers. A load, check or link uses its own instead.
    Limits limits{};
    Compiler compiler = Compiler::automatic;
    /// A `compile_commands.json`, or its folder. The source gets the macros, include folders, standard and device
    /// options that its entry there has. The options above win; to insist on C++17, put `-std=c++17` in `options`.
    Path compile_commands{""};
    /// Asks the compiler for the `Layout` of each variable and kernel parameter, in a second compile that changes no
    /// code. Lookups are checked against them, and `compile` and `build` store them in the image. It is on unless it
    /// is set to false. To store them in a cubin from NVRTC takes another step, which `compile` takes only for true.
    std::optional<bool> types{};

    friend bool operator==(const CompileOptions&, const CompileOptions&) = default;
};

/// Compiles the device side of CUDA C++. Needs a toolkit, but no GPU when `arch` is given.
/// Throws `compile_failed`, `no_toolkit`, `resource_limit`, `undefined_symbol`, `io` or `too_large`.
CULOAD_API Image compile(std::string_view source, std::string_view name, const CompileOptions& options = {});
CULOAD_API Image compile_file(const Path& path, const CompileOptions& options = {});

}  // namespace cuload
