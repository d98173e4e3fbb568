#pragma once

#include <cstddef>
#include <cuload/detail/api.hpp>

// What cuload::program, which is linked into the user's binary, tells the library of that binary's device code.
// A `unit` is the CUDA runtime's handle for one fatbin.

namespace cuload::detail {

/// The binary's own CUDA runtime, of which a process may have several.
struct Runtime {
    int (*symbol_address)(void** address, const void* host);
    int (*function_of)(CUfunc_st** function, const void* host);
    char (*load_unit)(void** unit);
    int (*take_error)();
};

struct Registration {
    enum class Kind { kernel, global, constant, managed };

    Kind kind;
    const char* symbol;
    /// The host's stand-in. For a managed variable, where the runtime puts its address.
    const void* host;
    std::size_t size;
};

CULOAD_API void register_unit(void** unit, const void* wrapper, const Runtime& runtime) noexcept;
CULOAD_API void register_symbol(void** unit, const Registration& symbol) noexcept;
CULOAD_API void unregister_unit(void** unit) noexcept;

}  // namespace cuload::detail
