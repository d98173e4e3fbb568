#pragma once

#include <cuload/image.hpp>
#include <cuload/target.hpp>

namespace cuload::detail {

/// A GPU and a driver: this machine's, or a customer's.
struct Target {
    Arch arch;
    /// Empty when any driver will do, as when building ahead of time.
    std::optional<Version> driver{};
    /// "device 0 (NVIDIA H100, sm_90)", or empty for one that is only named.
    std::string device{};

    std::string describe() const { return device.empty() ? arch.str() : device; }
};

/// Whether code of this kind, built for `built`, runs on a GPU of architecture `gpu`.
bool runs_on(Format kind, Arch built, Arch gpu) noexcept;

bool is_tegra(Arch gpu) noexcept;

/// Whether NVIDIA promises what `runs_on` says. It does not for a cubin of another architecture where either is a
/// Tegra's.
bool is_promised(Format kind, Arch built, Arch gpu) noexcept;

/// What `runs_on` allows, in words: "runs only on sm_80 to sm_89".
std::string describe_reach(Format kind, Arch built);

/// What to compile code that was built for `built` for, to run on `gpu`: its SM with the code's `a` or `f`.
Arch compile_arch(Arch built, Arch gpu) noexcept;

}  // namespace cuload::detail
