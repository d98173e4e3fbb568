#pragma once

#include <cuload/jit_options.hpp>
#include <cuload/target.hpp>
#include <vector>

#include "cuda/jit_settings.hpp"
#include "support/bytes.hpp"

// The two linkers, behind one shape of input and output.

namespace cuload::detail {

struct LinkItem {
    enum class Type { ptx, cubin, fatbin, lto, library };

    Type type;
    /// PTX has a NUL after it.
    Blob data;
    std::string name;
};

struct Linked {
    /// Empty on failure.
    std::optional<Blob> cubin{};
    std::string log{};
    /// The item that was refused, if one was.
    std::optional<std::size_t> culprit{};
    /// The driver's result; nvJitLink's is in the log.
    int result = 0;
    /// In place of `cubin`, from nvJitLink with -ptx.
    std::optional<Blob> ptx{};
};

/// Whether the log lists each function's registers and memory, which takes longer than a link of cubins.
enum class Verbose : bool { no, yes };

/// `cuLink*`, in the current context or else device 0's primary one.
Linked link_with_driver(std::span<const LinkItem> items, Arch arch, const DriverFlags& flags, Verbose verbose);

/// Opens nvJitLink on first use; empty if the toolkit has none that works.
std::optional<Version> nvjitlink_version();

Linked link_with_nvjitlink(std::span<const LinkItem> items, const std::vector<std::string>& flags);

}  // namespace cuload::detail
