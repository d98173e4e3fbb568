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

/// A variable whose initial value some save has edited.
struct Table {
    std::string name;
    /// Null for one that the host cannot name.
    const void* stand_in;
    std::vector<std::byte> built;
    std::vector<std::byte> saved;
};

/// By their addresses.
using Tables = std::map<CUdeviceptr, Table>;

/// Takes the variables from the initial values of the running code to those of later code.
class TableSwap {
public:
    /// `running` is null for the built code.
    void add(const Tables* running, const Tables& ready);
    bool is_empty() const noexcept { return changes_.empty(); }

    /// Refuses, with nothing written, if the program has changed one of them other than by `writes`. The context must
    /// be idle.
    void make(const HostWrites& writes) const;

private:
    /// With the value that each must have now.
    std::map<CUdeviceptr, std::pair<const Table*, Bytes>> changes_;
};

}  // namespace cuload::detail
