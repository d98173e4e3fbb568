#pragma once

#include <cstddef>
#include <cuload/detail/api.hpp>

// What cuload::live, which is linked into the user's binary, asks of the library. A `kernel` is the address of the
// host's stand-in, or a handle that `note_handle` was told of.

namespace cuload::detail::live {

/// Whether `CULOAD_LIVE` is set and names a database. Nothing else here may be called unless it is.
CULOAD_API bool begin() noexcept;
CULOAD_API bool poll() noexcept;
/// Lets a save take over before work is put into the stream, unless the program polls or is capturing.
CULOAD_API void swap_before(CUstream_st* stream) noexcept;

CULOAD_API void note_handle(const void* handle, const void* kernel) noexcept;
CULOAD_API void note_new_attributes(const void* kernel) noexcept;
/// The program has put the kernel into a node of a graph by hand.
CULOAD_API void note_node(const void* kernel) noexcept;
/// The program has written these bytes of the variable whose stand-in this is.
CULOAD_API void note_write(const void* variable, std::size_t offset, std::size_t bytes) noexcept;
/// 1 where a capture is about to begin, and -1 where it has ended or has failed to begin.
CULOAD_API void note_captures(int change) noexcept;

struct Config {
    unsigned grid[3];
    unsigned block[3];
    std::size_t shared_bytes;
    CUstream_st* stream;
    /// The runtime's, which are laid out as the driver's.
    void* attributes;
    unsigned attribute_count;
};

/// The answer of the calls below for a kernel whose built code still runs. Any other is a `CUresult`.
inline constexpr int not_reloaded = -1;

CULOAD_API int launch(const void* kernel, const Config& config, void** arguments) noexcept;

enum class Question { attribute, active_blocks, shared_room, active_clusters, cluster_size };

/// `number` is the attribute for the first question, and the blocks for `shared_room`.
CULOAD_API int ask(const void* kernel, Question question, const Config& config, int number, int* answer) noexcept;

}  // namespace cuload::detail::live
