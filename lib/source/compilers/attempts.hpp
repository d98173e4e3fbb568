#pragma once

#include "jit/plan/plan.hpp"

// The one place that decides which compiler takes a source, with which flags. It only looks at its arguments.

namespace cuload::detail {

enum class Origin { file, string };

struct SourceFacts {
    std::string name{};
    Origin origin = Origin::file;
    /// It is one of several inputs of a link.
    bool linked = false;
    /// Its types are to be stored in its code.
    bool stores_types = false;
    /// It may use what only a target such as sm_90a has.
    bool may_need_specific_target = false;
    /// nvcc would take more options for it than cuload sees, from the environment or from a file.
    bool has_unseen_options = false;
};

constexpr std::string_view name_of(Compiler compiler) noexcept { return compiler == Compiler::nvcc ? "nvcc" : "NVRTC"; }

/// How one compiler is to be run on a source.
struct Attempt {
    Compiler compiler;
    Version release;
    Arch arch;
    Format output;
    /// All but those for the architecture and the output.
    std::vector<std::string> flags{};
    /// Left out of cache keys, since it changes no code. Empty for one thread.
    std::string threads_flag{};
    std::string why{};
    std::vector<std::string> warnings{};
    /// What makes PTX of its LTO-IR, a kernel at a time.
    std::optional<Step> optimiser{};

    StepTaken taken() const;
};

/// One attempt, or two if the other compiler may take over when the first refuses. Throws where there is none.
/// The task's compile options must be `normalised`.
std::vector<Attempt> plan_attempts(const SourceFacts& source, const Task& task, const Tools& tools);

/// The warning for a source that `on_demand_source` cannot help.
std::string optimised_whole_warning(std::string_view name, std::string_view reason);

}  // namespace cuload::detail
