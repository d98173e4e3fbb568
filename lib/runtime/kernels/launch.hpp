#pragma once

#include <array>
#include <cuload/launch.hpp>

#include "runtime/binding.hpp"
#include "runtime/capture.hpp"

// What a launch, a graph node and a question about occupancy have in common. The kernel must be held.

namespace cuload::detail {

using Arguments = std::span<const void* const>;

/// The launch as the kernel needs it: cooperative if it may synchronise the grid, unless an attribute says whether.
/// Refuses a wrong number of arguments, and a `Buffer` that the kernel's device cannot reach.
Launch with_needs(KernelBinding& kernel, const Launch& launch, Arguments arguments);

/// Refuses what would be truncated on its way to the driver, and raises the limit on shared memory.
void admit(KernelBinding& kernel, const Launch& launch);

/// Names the limit that the launch broke. `result` is the driver's, or success if it was never asked.
[[noreturn]] void refuse_launch(const KernelBinding& kernel, const Launch& launch, CUresult result);

/// The code, and any buffer that an argument points into.
Holdings holdings_of(const KernelBinding& kernel, Arguments arguments);

/// A `Launch` in the driver's terms.
class Configuration {
public:
    explicit Configuration(const Launch& launch);
    Configuration(const Configuration&) = delete;
    Configuration& operator=(const Configuration&) = delete;
    ~Configuration() = default;

    const CUlaunchConfig* get() const noexcept { return &config_; }

private:
    CUlaunchAttributeValue& add(CUlaunchAttributeID id) noexcept;

    static constexpr std::size_t max_given = 30;
    std::array<CUlaunchAttribute, max_given + 2> attributes_;
    CUlaunchConfig config_;
};

}  // namespace cuload::detail
