#pragma once

#include <cuload/error.hpp>
#include <functional>
#include <set>
#include <span>

#include "cuda/jit_settings.hpp"
#include "image/image_data.hpp"
#include "jit/plan/task.hpp"

// The one place that decides which assembler and linker run, with which flags. It only looks at its arguments.

namespace cuload::detail {

/// Below this many bytes of input, starting threads costs more than splitting the work saves.
inline constexpr std::size_t worth_splitting = std::size_t{64} << 10;

/// What matters of one entry of an image. Only `idle_options` is told that one came from source.
struct InputFacts {
    enum class Kind { source, ptx, cubin, lto, unknown };

    std::string name{};
    Kind kind = Kind::unknown;
    Arch arch{};
    Version ptx_version{};
    /// The release that built a cubin, where it tells.
    std::optional<Version> built_by{};
    std::size_t bytes = 0;
    /// A relocatable cubin, or PTX that uses what it does not define.
    bool needs_link = false;
    /// A cubin from a fatbin that has PTX too.
    bool has_ptx_beside = false;
    /// Linking would change what this PTX does.
    bool harmed_by_link = false;
    bool chosen_by_name = false;
    /// What its fatbin says to compile PTX with.
    std::string ptxas_options{};
    /// What the user can build it again with; empty for code in a program or a library.
    std::optional<Producer> compiler = Producer::nvcc;
    /// cuload has just compiled it, with the toolkit that is here.
    bool from_source = false;
};

/// What is at hand. Finding a release out may take a process or a large library, so each is asked only if it matters.
struct Tools {
    using Release = std::function<std::optional<Version>()>;
    struct LocalDriver {
        Version release;
        /// Of the device that it would link for.
        Arch gpu;
        bool eager = false;
    };

    /// Empty if there is no toolkit.
    std::string toolkit_root;
    bool ptxas_is_installed = false;
    Release nvrtc;
    Release nvcc;
    Release ptxas;
    Release nvjitlink;
    std::function<std::optional<LocalDriver>()> driver;
};

struct Step {
    enum class Action {
        use_as_is,
        ptxas,
        /// `ptxas -c` on a piece for each kernel, and then the link in `then`.
        ptxas_per_kernel,
        driver_jit,
        driver_link,
        nvjitlink,
        /// Plan again, with the PTX beside each cubin that is newer than `release`.
        take_ptx,
    };

    Action action = Action::use_as_is;
    /// Of the tool that does it.
    Version release{};
    Arch arch{};
    Format output = Format::cubin;
    /// PTX that is newer than this is relabelled first.
    std::optional<Version> reads_ptx{};
    std::vector<std::string> flags{};
    /// Left out of cache keys, since it changes no code. Empty for one thread.
    std::string threads_flag{};
    DriverFlags driver_flags{};
    std::vector<Step> then{};
    std::string why{};
    std::vector<std::string> warnings{};
    /// The failures after which the next step is tried. Any other is the input's fault, and ends the route.
    std::vector<Cause> excused{};
    /// Why it would give a wrong result. It is thrown only if the route comes to this step.
    std::optional<Error> refusal{};

    /// It leaves part of a check undone, as one of its warnings says.
    bool unverified = false;
    /// A check runs it where a load would use the driver.
    bool stands_in = false;

    void leave_unverified(std::string_view what);
    /// "ptxas 13.0 for sm_90a, as it is of the driver's own release".
    std::string describe() const;
    StepTaken taken() const;
};

/// The first step that succeeds gives the result; the others are its fallbacks.
struct Route {
    std::vector<Step> steps;
    /// The inputs must fit together, even for a step that runs no linker.
    bool links = false;
};

/// For all the inputs together. Throws where there is no way.
Route plan(std::span<const InputFacts> inputs, const Task& task, const Tools& tools);

/// The step for a lone input that is to be compiled a piece at a time, where each piece gets a plan of its own.
std::optional<Step> plan_on_demand(const InputFacts& input, const Task& task);

/// Only loaded code has imports, and they are bound in PTX.
bool takes_imports(const Task& task) noexcept;

/// Those of ptxas's flags that change more than the code's speed.
std::vector<std::string> changing_results(std::vector<std::string> ptxas_flags);

/// Those options that decide which code a source gives, as the tool spells them.
std::set<std::string> macros_and_instances(const CompileOptions& options);

/// A warning for each option that can have no effect on these inputs, as they were before any was compiled.
std::vector<std::string> idle_options(std::span<const InputFacts> inputs, const Task& task);

/// For a check under `driver_only`. `why` follows the name: "is source".
[[noreturn]] void refuse_for_driver_only(std::string_view name, std::string_view why);

/// The warning for what a check could not verify.
std::string unverified_warning(std::string_view what);

}  // namespace cuload::detail
