#include <fmt/core.h>

#include <algorithm>

#include "diagnose/link_errors.hpp"
#include "jit/plan/rules.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {
namespace {

using Kind = InputFacts::Kind;
using Action = Step::Action;

void refuse_stripping(const std::vector<std::string>& flags) {
    for (const std::string& flag : flags) {
        if (!contains(flag, "optimize-unused-variables") && !contains(flag, "variables-used") &&
            !contains(flag, "kernels-used"))
            continue;
        fail(Cause::invalid_argument,
             fmt::format("the link option {} is refused: it removes variables that the host may ask for, even ones "
                         "that kernels read",
                         flag),
             "leave it out");
    }
}

/// What to link for so that the result runs on the target: its GPU or, where this linker would not take a cubin for it,
/// the cubin's own architecture. An `a` or `f` input decides the variant. Refuses inputs that cannot share one.
Arch link_arch(std::span<const InputFacts> inputs, const Target& target, Version linker) {
    const Arch gpu = target.arch;
    const bool has_families = abilities_of(linker).families && abilities_of(target.driver.value_or(linker)).families;
    const auto fits = [&](const InputFacts& input, Arch output) {
        if (input.arch.sm() == 0) return true;
        return input.kind == Kind::cubin ? links_into(linker, input.arch, output)
                                         : runs_on(Format::ptx, input.arch, output);
    };
    const auto misfit = std::ranges::find_if(inputs, [&](const InputFacts& input) { return !fits(input, gpu); });
    const Arch output = misfit == inputs.end() ? gpu : misfit->arch;
    Arch::Variant variant = output.variant();
    for (const InputFacts& input : inputs) {
        variant = std::max(variant, input.arch.variant());
        // Raw LTO-IR does not tell that it is for a family, and a family's cubin runs wherever a plain one does.
        if (input.kind == Kind::lto && input.arch.sm() >= 100 && input.arch.sm() / 10 == output.sm() / 10 &&
            has_families)
            variant = std::max(variant, Arch::Variant::family);
        if (fits(input, output)) continue;
        fail(Cause::wrong_architecture,
             fmt::format("{} is for {} and {} for {}, which the linker of CUDA {} cannot join", misfit->name,
                         output.str(), input.name, input.arch.str(), linker.str()),
             fmt::format("rebuild both for {}", gpu.str()));
    }
    return Arch{output.sm(), variant};
}

class LinkPlanner {
public:
    LinkPlanner(std::span<const InputFacts> inputs, const Task& task, const Tools& tools)
        : inputs_{inputs},
          task_{task},
          tools_{tools},
          lto_{std::ranges::count(inputs, Kind::lto, &InputFacts::kind) != 0} {}

    Route plan() {
        refuse_stripping(task_.link_flags);
        const Backend backend = task_.options.jit.backend;
        const bool needs_nvjitlink = lto_ || !task_.link_flags.empty();
        if (backend == Backend::driver && needs_nvjitlink) {
            fail(Cause::invalid_argument,
                 fmt::format("{}: the driver's linker takes neither LTO-IR nor raw options", name()),
                 "leave the backend automatic");
        }
        std::string why = lto_ ? "only it takes LTO-IR" : "it was asked for";
        const bool for_flags =
            !task_.ptxas_flags.empty() && backend == Backend::automatic && can_serve(tools_.nvjitlink(), task_.target);
        if (for_flags) why = "only it takes the source's options for ptxas";
        if (!needs_nvjitlink && !for_flags && backend != Backend::toolkit) why = add_driver_link();
        if (!why.empty()) add_nvjitlink(why);
        return route_;
    }

private:
    const std::string& name() const { return inputs_.front().name; }

    const InputFacts* newer_than(Version linker) const {
        const auto newer =
            std::ranges::find_if(inputs_, [&](const InputFacts& input) { return input.built_by > linker; });
        return newer == inputs_.end() ? nullptr : &*newer;
    }

    bool is_within_reach_of(Version release) const {
        return newer_than(release) == nullptr &&
               std::ranges::all_of(inputs_, [&](const InputFacts& input) { return reads(release, input); });
    }

    Step& add(Action action, Version release, std::string why) {
        std::size_t bytes = 0;
        for (const InputFacts& input : inputs_) bytes += input.bytes;
        Step& step = route_.steps.emplace_back(
            make_step(action, release, link_arch(inputs_, task_.target, release), task_, bytes, std::move(why)));
        fit_ptx(step, inputs_, task_);
        return step;
    }

    std::string stand_in() {
        stands_in_ = true;
        return "a load would use the driver's linker";
    }

    /// Returns why nvJitLink must do it instead, or nothing.
    std::string add_driver_link() {
        const bool forced = task_.options.jit.backend == Backend::driver;
        const std::optional<Tools::LocalDriver> driver = tools_.driver();
        if (task_.goal == Goal::check && (!driver || driver->release != task_.target.driver)) return stand_in();
        if (!driver && forced)
            fail(Cause::no_driver, fmt::format("linking {} needs the driver that was asked for", name()),
                 "leave the backend automatic");
        if (!driver) return "there is no driver";
        if (!forced && task_.goal != Goal::load && driver->gpu.sm() != task_.target.arch.sm() && tools_.nvjitlink())
            return "the GPU here is another";
        if (!forced && !is_within_reach_of(driver->release) && can_serve(tools_.nvjitlink(), task_.target) &&
            tools_.nvjitlink() > driver->release)
            return "an input is too new for the driver";

        Step& step = add(Action::driver_link, driver->release, forced ? "it was asked for" : "it is open already");
        // The driver may be tried with a later release's cubin.
        if (newer_than(driver->release) == nullptr) return {};
        step.excused = {Cause::link_failed, Cause::no_toolkit, Cause::driver_too_old};
        add_take_ptx(driver->release, false);
        return {};
    }

    void add_nvjitlink(std::string why) {
        const std::optional<Version> release = tools_.nvjitlink();
        if (!release || !knows_gpu(*release, task_.target.arch)) {
            if (task_.goal == Goal::check && (!lto_ || !release)) {
                route_.steps.push_back(
                    unverified_step(fmt::format("the link of {}, as there is no nvJitLink here that takes it for {}",
                                                name(), task_.target.arch.str())));
                return;
            }
            if (!release)
                fail_without(lto_ ? "nvJitLink" : "nvJitLink or a driver", "linking " + name(), tools_.toolkit_root);
            fail(Cause::no_toolkit,
                 fmt::format("{}: nvJitLink {} cannot link for {}", name(), release->str(), task_.target.describe()),
                 "point CULOAD_TOOLKIT at a toolkit that knows this GPU");
        }
        // nvJitLink stays locked after it refuses a newer cubin, so never give it one.
        if (const InputFacts* const newer = newer_than(*release)) {
            if (task_.goal != Goal::check || (newer->built_by > task_.target.driver && !task_.driver_only))
                return add_take_ptx(*release, true);
            route_.steps.push_back(
                unverified_step(fmt::format("the link of {}, as the nvJitLink here is older than it", newer->name)));
            return;
        }
        Step& step = add(Action::nvjitlink, *release, std::move(why));
        step.stands_in = stands_in_;
        keep_own_flags(step);
        if (const InputFacts* const newer =
                task_.driver_only && task_.target.driver ? newer_than(*task_.target.driver) : nullptr)
            step.leave_unverified(
                fmt::format("that the driver's linker takes {}, which a later toolkit built", newer->name));
        if (lto_) step.flags.emplace_back("-lto");
        const auto is_lto = [](const InputFacts& input) { return input.kind == Kind::lto; };
        if (task_.goal == Goal::check && lto_ && !std::ranges::all_of(inputs_, is_lto) &&
            !abilities_of(*release).links_partially) {
            step.leave_unverified(
                fmt::format("that the LTO-IR and the other inputs define nothing twice, which nvJitLink {} tells "
                            "only on standard error",
                            release->str()));
        }
        if (task_.goal == Goal::check && !step.excused.empty())
            route_.steps.push_back(
                unverified_step(fmt::format("the link of {}, as the nvJitLink here is older than it", name())));
    }

    /// The driver's linker reads each fatbin's options. nvJitLink does not, and takes one set for all of its PTX.
    void keep_own_flags(Step& step) const {
        const auto first = std::ranges::find(inputs_, Kind::ptx, &InputFacts::kind);
        if (first == inputs_.end()) return;
        const std::vector<std::string> flags = own_flags(*first);
        add_unless_set(step, flags);
        if (task_.goal == Goal::check) return;
        for (const InputFacts& other : inputs_) {
            const std::vector<std::string> theirs = own_flags(other);
            if (other.kind != Kind::ptx || theirs == flags) continue;
            const std::string differ =
                fmt::format("{} and {} were built with other options for ptxas, and nvJitLink takes one set",
                            first->name, other.name);
            if (changing_results(theirs) == changing_results(flags)) {
                step.warnings.push_back(differ + ": the first's");
            } else {
                step.refusal = Error{Cause::invalid_argument,
                                     differ,
                                     {.hint = "build both with the same options, or with a cubin for this GPU"}};
            }
        }
    }

    void add_take_ptx(Version linker, bool only_way) {
        Step step{.action = Action::take_ptx, .release = linker, .why = "the cubins are too new for the linker"};
        for (const InputFacts& input : inputs_) {
            if (input.built_by <= linker || input.has_ptx_beside) continue;
            if (only_way) throw cubin_too_new(input.name, *input.built_by, linker, task_.target);
            return;
        }
        route_.steps.push_back(std::move(step));
    }

    std::span<const InputFacts> inputs_;
    const Task& task_;
    const Tools& tools_;
    bool lto_;
    bool stands_in_ = false;
    Route route_{{}, true};
};

}  // namespace

Route plan_link(std::span<const InputFacts> inputs, const Task& task, const Tools& tools) {
    return LinkPlanner{inputs, task, tools}.plan();
}

}  // namespace cuload::detail
