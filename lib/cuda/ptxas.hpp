#pragma once

#include <cuload/jit_options.hpp>
#include <cuload/target.hpp>
#include <vector>

#include "support/bytes.hpp"

// The toolkit's PTX compiler runs as a process. It is the only route that gives the driver's own machine code
// as a cubin, its library form exists only as an archive, and a crash in it cannot take the application along.

namespace cuload::detail {

/// Empty if the toolkit has no ptxas, or it does not run. The first call starts it.
std::optional<Version> ptxas_version();

/// What the log calls the input.
inline constexpr std::string_view ptxas_input_name = "ptx input";

struct Assembled {
    /// Empty on failure.
    std::optional<Blob> cubin;
    std::string log;
};

/// A failure is the PTX's fault. If it is ptxas that cannot start, dies or rejects a flag, this throws `no_toolkit`.
Assembled run_ptxas(std::string_view ptx, const std::vector<std::string>& flags);

/// Asks a program of the toolkit for its release; empty if it does not run.
std::optional<Version> release_of_program(const std::string& path);

}  // namespace cuload::detail
