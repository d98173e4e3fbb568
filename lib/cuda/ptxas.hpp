#pragma once

#include <cuload/jit_options.hpp>
#include <cuload/target.hpp>

#include "support/bytes.hpp"

// The toolkit's PTX compiler runs as a process. It is the only route that gives the driver's own machine code
// as a cubin, its library form exists only as an archive, and a crash in it cannot take the application along.

namespace cuload::detail {

/// Empty if the toolkit has no ptxas, or it does not run. The first call starts it.
std::optional<Version> ptxas_version();

/// What the log calls the input.
inline constexpr std::string_view ptxas_input_name = "ptx input";

enum class Relocatable : bool { no, yes };

struct Assembled {
    /// Empty on failure.
    std::optional<Blob> cubin;
    std::string log;
};

Assembled run_ptxas(std::string_view ptx, Arch arch, const JitOptions& options, Relocatable relocatable);

}  // namespace cuload::detail
