#pragma once

#include <cuload/error.hpp>

#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {

/// The bytes in a module's constant bank.
inline constexpr std::size_t constant_limit = 65536;

/// Refuses constants or kernel parameters past their limits, naming the largest. Needs no compiler.
void check_ptx_limits(const Image& ptx, const Target& target);

/// Refuses more constant data than one module can have, in these inputs together.
void check_constant_limit(std::span<const Image> inputs, std::string_view name);

/// What ptxas accepts in this PTX and the driver may not.
std::optional<std::string> unverifiable_part_of(const Image& ptx);

struct PtxFailure {
    std::string log;
    /// The driver's result, or 0 from ptxas.
    int result = 0;
    /// The newest PTX that the compiler which failed knows; empty if that is not known.
    std::optional<Version> compiler_reads{};
};

/// Turns the log of ptxas, the driver's JIT or a linker into a cause, the offending line and a fix.
Error explain_ptx_failure(const Image& ptx, const Target& target, const PtxFailure& failure);

/// The target that an instruction needs, if that is the complaint. ptxas names it, unless it is an `a` or `f` one.
std::optional<Arch> needed_target(std::string_view complaint);

}  // namespace cuload::detail
