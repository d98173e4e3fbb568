#pragma once

#include <cuload/kernel.hpp>

#include "cuda/context.hpp"
#include "dynamic/overloads.hpp"

namespace cuload::detail {

/// A kernel on one GPU.
struct Launcher {
    AnyKernel kernel;
    Context context;
    int max_threads = 0;
    /// That of its module when it was looked up.
    std::uint64_t generation = 0;
};

/// What a caller has said of a launch's size.
struct Extent {
    std::optional<Dim> grid{};
    std::optional<Dim> block{};
    /// In place of a grid: at least so many threads are to run.
    std::optional<Dim> threads{};
    std::optional<Dim> cluster{};
    std::optional<std::int64_t> shared_bytes{};
};

/// Works out what was not said. Empty where there is nothing to run, as for an array without elements.
/// Throws `invalid_launch` if too little was said, or too much.
std::optional<Launch> launch_for(const Overload& overload, int max_threads, const Extent& extent);

/// The arrays of one launch may belong to frameworks that work on other streams than the launch.
struct Ordering {
    /// The launch comes after their work so far, and before all that follows.
    std::span<const Stream> others{};
    /// Some array's stream is not known, so its memory is safe to use or to free only once the kernel has ended.
    bool waits = false;
};

/// In a capture, nothing is ordered or waited for.
void launch_in_order(const Launcher& launcher, const Launch& launch, std::span<const void* const> arguments,
                     const Ordering& ordering);

/// The stream on which to read or write a variable after the work of all of these, which are at least one. Unless one
/// of them is being captured, it waits for the others.
Stream after_all(int device, std::span<const Stream> streams);

}  // namespace cuload::detail
