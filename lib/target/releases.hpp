#pragma once

#include <cuload/target.hpp>

// What came with each CUDA release. Beyond the table, lookups answer null.

namespace cuload::detail {

struct Release {
    Version cuda;
    Version ptx;
    /// The first Linux driver branch that supports it.
    int branch;
};

/// "12", "12.4" or "12.4.1".
std::optional<Version> parse_version(std::string_view text);

const Release* release_of_cuda(Version cuda) noexcept;
/// The CUDA release of a driver's own number, or of a release of Jetson Linux. Past the table it is the next one.
std::optional<Version> release_of_driver(Version number) noexcept;
/// The first release whose compilers and driver read this PTX version.
const Release* first_release_with_ptx(Version ptx) noexcept;
/// The first release that knows this architecture. Those older than the table give its first row.
const Release* first_release_with(Arch arch) noexcept;

/// The newest PTX that this release reads; empty for a release newer than the table.
std::optional<Version> newest_ptx(Version cuda) noexcept;
/// The newest architecture that this release knows and whose PTX runs on `gpu`.
Arch newest_known(Version cuda, Arch gpu) noexcept;

/// The last driver that supports a GPU. Empty if it is still supported, or is a Tegra.
std::optional<Version> last_driver_for(Arch gpu) noexcept;

/// "driver 580 (CUDA 13.0)".
std::string describe_driver(Version cuda);

}  // namespace cuload::detail
