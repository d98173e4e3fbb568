#pragma once

#include <cuload/load_options.hpp>

#include "platform/process.hpp"
#include "rewrite/elsewhere.hpp"
#include "support/threads/parallel.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {

inline constexpr std::string_view no_fusing = "--fmad=false";

enum class Goal {
    /// What to hand this machine's driver: a cubin, or PTX for its JIT.
    load,
    /// The verdict of a load. Where this machine lacks what that would use, the result says what went unverified.
    check,
    /// A finished cubin, for any driver.
    build,
    /// Source in the form that `CompileOptions::output` names, and no further.
    compile,
};

/// What is being made, for which GPU, and how.
struct Task {
    Goal goal;
    Target target;
    LoadOptions options;
    bool prefer_lto = false;
    /// Even a lone input goes through a linker.
    bool always_link = false;
    std::vector<std::string> link_flags{};
    /// Other threads are launching meanwhile, and must not be held up.
    bool background = false;
    /// The input is a piece of a module whose own load has logged the warnings.
    bool quiet = false;

    /// Symbols that must be there. Like `LoadOptions::kernels`, they choose among a file's images.
    std::span<const std::string> required{};
    /// What a source's raw options give ptxas, beyond what `JitOptions` can say.
    std::vector<std::string> ptxas_flags{};
    /// A source's floating-point options as nvJitLink spells them, since LTO-IR keeps them only in part.
    std::vector<std::string> lto_flags{};
    /// Its code is a plugin's, whose variables can stay where they are only if it is PTX.
    bool keeps_variables = false;
    /// Variables that the inputs define, and that exist already. The inputs must be PTX.
    Addresses elsewhere{};
    /// The program that holds the input is loading it itself.
    bool for_its_owner = false;
    /// A check for a machine with no toolkit.
    bool driver_only = false;
    /// Settled where the task is made, so that a plan need not ask the system.
    unsigned threads = thread_count(options.jit.threads);
    bool has_every_core = threads == usable_cpus();

    bool is_on_demand() const noexcept { return options.on_demand || options.on_demand_source; }
    /// The result is handed out, and not loaded here.
    bool is_kept() const noexcept { return goal == Goal::build || goal == Goal::compile; }
};

}  // namespace cuload::detail
