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
    /// It was declared `extern`. Without -rdc the compiler gives the file a variable of its own all the same.
    bool is_extern = false;
};

CULOAD_API void register_unit(void** unit, const void* wrapper, const Runtime& runtime) noexcept;
CULOAD_API void register_symbol(void** unit, const Registration& symbol) noexcept;
CULOAD_API void unregister_unit(void** unit) noexcept;

// For <cuload/by_name.h>.

struct Located {
    enum class Outcome { found, no_such_variable, out_of_range, no_code_for_gpu, failed };

    Outcome outcome = Outcome::found;
    void* address = nullptr;
    std::size_t size = 0;
    /// The `CUresult` of a failure that came from the driver.
    int result = 0;
};

/// The place of `count` bytes at `offset` in a variable, and that variable's size. Sets the thread's message if not.
CULOAD_API Located locate_by_name(const void* caller, const char* name, std::size_t offset, std::size_t count) noexcept;
CULOAD_API void set_last_message(const char* name, const char* reason) noexcept;
CULOAD_API const char* last_message() noexcept;

}  // namespace cuload::detail
