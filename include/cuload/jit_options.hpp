#pragma once

#include <optional>

namespace cuload {

/// Who turns PTX into machine code, or links.
enum class Backend {
    automatic,
    /// The driver's JIT, and `cuLink*`.
    driver,
    /// The toolkit's `ptxas`, and nvJitLink.
    toolkit,
};

/// How PTX and LTO-IR become machine code. Finished cubins are used as they are.
struct JitOptions {
    /// 0 to 4.
    std::optional<int> optimization{};
    std::optional<int> max_registers{};
    bool line_info = false;
    bool debug = false;
    Backend backend = Backend::automatic;
    /// 0 takes `CULOAD_THREADS`, or else the CPUs that the process may run on.
    unsigned threads = 0;
    bool cache = true;
};

}  // namespace cuload
