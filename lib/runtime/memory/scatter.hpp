#pragma once

#include <vector>

#include "cuda/context.hpp"

namespace cuload::detail {

/// Many copies to the device in one call of the driver's. That call may read its sources long after it has returned,
/// so they go to a pool of the process, which keeps them until the stream has passed the copies.
class Scatter {
public:
    Scatter() = default;
    Scatter(const Scatter&) = delete;
    Scatter& operator=(const Scatter&) = delete;
    /// Frees what the pool no longer needs.
    ~Scatter();

    void clear() noexcept;
    /// No two may overlap.
    void add(CUdeviceptr target, std::size_t bytes);
    /// `values` are those of all the copies, one after another, and are swapped for a spare buffer. False, with nothing
    /// done, where ordinary copies must serve. The context must be current, and the stream not being captured.
    bool send(const Context& context, CUstream stream, std::vector<std::byte>& values);

private:
    std::vector<CUdeviceptr> targets_;
    std::vector<CUdeviceptr> sources_;
    std::vector<std::size_t> sizes_;
    bool has_sent_ = false;
};

}  // namespace cuload::detail
