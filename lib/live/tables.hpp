#pragma once

#include <map>
#include <mutex>

#include "cuda/context.hpp"

// Variables of the running program whose initial values a save has edited. The context must be current.

namespace cuload::detail {

/// What the program has written with `cudaMemcpyToSymbol`. Those bytes owe nothing to the initial value, even where
/// they are the same.
class HostWrites {
public:
    void note(const void* stand_in, std::size_t offset, std::size_t bytes);
    /// Puts those bytes of `present` into `value`.
    void keep(const void* stand_in, Bytes present, std::span<std::byte> value) const;

private:
    mutable std::mutex mutex_;
    /// The longest write at each offset.
    std::map<const void*, std::map<std::size_t, std::size_t>> writes_;
};

struct TableEdit {
    /// Null for a variable that the host cannot name.
    const void* stand_in;
    CUdeviceptr address;
    std::vector<std::byte> value;

    /// Whether the variable has this value now, but for what the host has written.
    bool is_in_place(const HostWrites& writes) const;
    /// The context must be idle.
    void make(const HostWrites& writes) const;
};

}  // namespace cuload::detail
