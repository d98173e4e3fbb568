#include <fmt/core.h>

#include <algorithm>

#include "jit/plan/rules.hpp"
#include "support/error.hpp"
#include "target/abilities.hpp"

// A lone PTX module. It goes through a linker only as a last resort, since that changes its registers.

namespace cuload::detail {
namespace {

using Action = Step::Action;

/// From sm_90 on the driver compiles for the `a` target, which among other things allows more static shared
/// memory. A cubin that is built ahead of time is for whatever was asked.
Arch assembly_arch(const InputFacts& ptx, const Task& task, Version toolkit) {
    const int sm = task.target.arch.sm();
    if (task.is_kept()) return compile_arch(ptx.arch, task.target.arch);
    return sm >= 90 ? Arch{sm, Arch::Variant::specific} : Arch{std::max(sm, abilities_of(toolkit).oldest_sm)};
}

/// Another release's ptxas allocates registers in its own way, so by default it stands in only for its own driver.
/// Empty if the driver is to compile.
std::string_view reason_for_ptxas(const InputFacts& ptx, const Task& task, Version release, bool would_stall) {
    if (release == task.target.driver) return "it is of the driver's own release, and its result can be cached";
    if (!reads(task.target.driver, ptx) && reads(release, ptx)) return "the PTX is too new for the driver";
    if (!task.ptxas_flags.empty()) return "only it takes the source's options for ptxas";
    if (task.options.per_kernel) return "only it can compile a kernel at a time";
    return would_stall ? "under eager loading the driver's compiler would hold up every launch" : "";
}

class PtxPlanner {
public:
    PtxPlanner(const InputFacts& ptx, const Task& task, const Tools& tools) : ptx_{ptx}, task_{task}, tools_{tools} {}

    Route plan() {
        const Backend backend = task_.options.jit.backend;
        const bool ahead = task_.is_kept();
        const bool forced = ahead || backend == Backend::toolkit;
        const bool checking = task_.goal == Goal::check;
        if (forced || checking || backend == Backend::automatic) release_ = tools_.ptxas();
        const bool serves = can_serve(release_, task_.target);
        const bool stalls = task_.background && tools_.driver() && tools_.driver()->eager;

        if (forced) {
            require_ptxas();
            add_ptxas(ahead ? "a cubin is to be made" : "the toolkit was asked for");
            return route_;
        }
        const std::string_view why =
            serves && backend == Backend::automatic ? reason_for_ptxas(ptx_, task_, *release_, stalls) : "";
        if (!why.empty()) add_ptxas(why);
        const std::string why_driver = reason_for_driver(!why.empty());
        if (checking) {
            add_verification(why_driver, why.empty());
        } else {
            add_driver(why_driver, stalls);
        }
        if (task_.options.per_kernel && why.empty()) {
            route_.steps.front().warnings.push_back(
                fmt::format("{} is compiled whole: per-kernel mode needs the toolkit's ptxas", ptx_.name));
        }
        if (task_.goal == Goal::load && backend == Backend::automatic && !release_ && tools_.ptxas_is_installed)
            route_.steps.front().warnings.push_back(
                fmt::format("the driver compiles {}, since the toolkit's ptxas does not run", ptx_.name));
        return route_;
    }

private:
    void require_ptxas() const {
        if (!release_) fail_without("a ptxas that runs", "compiling PTX without the driver", tools_.toolkit_root);
        if (can_serve(release_, task_.target)) return;
        fail(Cause::no_toolkit,
             fmt::format("the CUDA {} toolkit in {} cannot build for {}", release_->str(), tools_.toolkit_root,
                         task_.target.describe()),
             "point CULOAD_TOOLKIT at one that knows the GPU, and is of no later major release than the driver");
    }

    std::string reason_for_driver(bool after_ptxas) const {
        if (after_ptxas) return "ptxas could not do it";
        if (task_.driver_only) return "there is no toolkit";
        if (task_.options.jit.backend == Backend::driver) return "it was asked for";
        return release_ ? "the toolkit is of another release" : "there is no ptxas";
    }

    Step& add(Action action, Version release, Arch arch, std::size_t bytes, std::string_view why) {
        Step& step = route_.steps.emplace_back(make_step(action, release, arch, task_, bytes, std::string{why}));
        if (action == Action::ptxas || action == Action::ptxas_per_kernel) add_unless_set(step, own_flags(ptx_));
        fit_ptx(step, {&ptx_, 1}, task_);
        return step;
    }

    void add_ptxas(std::string_view why) {
        const Arch arch = assembly_arch(ptx_, task_, *release_);
        if (task_.options.per_kernel) {
            // The driver's linker is open already, and opening nvJitLink takes longer than the link.
            const bool by_driver = task_.goal == Goal::load && task_.options.jit.backend != Backend::toolkit &&
                                   release_ <= task_.target.driver;
            const Version linker = by_driver ? *task_.target.driver : tools_.nvjitlink().value_or(*release_);
            Step& pieces = add(Action::ptxas_per_kernel, *release_, arch, 0, "it was asked for");
            pieces.then.push_back(
                make_step(by_driver ? Action::driver_link : Action::nvjitlink, linker, arch, task_, 0, {}));
            pieces.then.back().warnings.clear();  // that link compiles nothing
            pieces.excused = {Cause::link_failed, Cause::invalid_ptx, Cause::no_toolkit};
        }
        add(Action::ptxas, *release_, arch, ptx_.bytes, why).excused.push_back(Cause::no_toolkit);
    }

    void add_driver(std::string_view why, bool stalls) {
        const Version release = task_.target.driver.value_or(Version{});
        if (!stalls || ptx_.harmed_by_link) {
            add(Action::driver_jit, release, task_.target.arch, ptx_.bytes, why);
            return;
        }
        add(Action::driver_link, release, compile_arch(ptx_.arch, task_.target.arch), ptx_.bytes,
            "under eager loading the driver's compiler would hold up every launch")
            .warnings.push_back(
                fmt::format("{} goes through the driver's linker, so that no launch is held up, and its registers may "
                            "differ; install a toolkit, or leave CUDA_MODULE_LOADING lazy",
                            ptx_.name));
    }

    /// What the driver would compile, any ptxas that knows the GPU can judge.
    void add_verification(std::string_view why_driver, bool by_driver) {
        const Arch nearest{std::max(task_.target.arch.sm(), release_ ? abilities_of(*release_).oldest_sm : 0)};
        if (by_driver && release_ && knows_gpu(*release_, nearest)) {
            Step& step = add(Action::ptxas, *release_, assembly_arch(ptx_, task_, *release_), ptx_.bytes, why_driver);
            step.stands_in = true;
            step.excused.push_back(Cause::no_toolkit);
        }
        Step& last = route_.steps.emplace_back();
        last.why = why_driver;
        last.stands_in = true;
        fit_ptx(last, {&ptx_, 1}, task_);
        last.leave_unverified(fmt::format("the instructions in {}, as no PTX compiler here can judge them for {}",
                                          ptx_.name, task_.target.arch.str()));
    }

    const InputFacts& ptx_;
    const Task& task_;
    const Tools& tools_;
    std::optional<Version> release_;
    Route route_;
};

}  // namespace

Route plan_ptx(const InputFacts& ptx, const Task& task, const Tools& tools) {
    return PtxPlanner{ptx, task, tools}.plan();
}

}  // namespace cuload::detail
