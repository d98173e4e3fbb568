#include "offline/check_options.hpp"

#include <algorithm>

#include "cuda/context.hpp"
#include "cuda/toolkit.hpp"
#include "image/reach.hpp"
#include "jit/machine.hpp"
#include "support/error.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

Target gpu_for(const CheckOptions& options) {
    constexpr int beyond_any_gpu = 200;
    if (options.arch && options.arch->sm() >= beyond_any_gpu) {
        fail(Cause::invalid_argument, fmt::format("no GPU has the architecture {}", options.arch->str()),
             "give the compute capability, which nvidia-smi --query-gpu=compute_cap --format=csv shows, and not a "
             "card's name; where __CUDA_ARCH__ or a log says 860, write sm_86");
    }
    if (options.arch) return {*options.arch};
    const LoadOptions& load = options.load;
    if (!load.device && load.context == nullptr) return local_target();
    return target_of(devices().at(static_cast<std::size_t>(resolve_context({load.device, load.context}).device)));
}

}  // namespace

LoadOptions load_options(const CheckOptions& options) {
    LoadOptions load = options.load;
    const auto merge = []<class T>(T& inside, const T& beside, std::string_view name) {
        if (beside == T{} || beside == inside) return;
        if (inside != T{})
            fail(Cause::invalid_argument, fmt::format("CheckOptions has {0} and load.{0}, and they differ", name),
                 "set only one");
        inside = beside;
    };
    merge(load.compile, options.compile, "compile");
    merge(load.strict, options.strict, "strict");
    merge(load.image, options.image, "image");
    merge(load.limits, options.limits, "limits");
    if (options.driver_only) load.jit.backend = Backend::driver;
    return load;
}

Target target_for(const CheckOptions& options, Report& report) {
    Target target = gpu_for(options);
    if (options.driver) {
        target.driver = options.driver;
    } else if (const Driver* const cuda = try_driver()) {
        target.driver = cuda->version;
    } else {
        note_unverified(report, "the driver's version, as none was given and there is no driver here");
    }
    if (const std::optional<Version> last = last_driver_for(target.arch); last && options.driver > last) {
        note_unverified(report, fmt::format("that this driver knows the GPU, since {} is the last for {}",
                                            describe_driver(*last), target.arch.str()));
    }
    if (const int sm = target.arch.sm();
        options.arch && sm < *std::rbegin(known_gpus) && sm != 101 && std::ranges::count(known_gpus, sm) == 0)
        note_unverified(report, fmt::format("that there is an sm_{}, which cuload does not know", sm));
    // A toolkit of the driver's release knows, and judges by itself.
    if (target.driver && !newest_ptx(*target.driver) && toolkit().nvrtc_release != target.driver) {
        note_unverified(
            report, fmt::format("which PTX versions CUDA {} reads, as it is newer than cuload", target.driver->str()));
    }
    return target;
}

void note_unverified(Report& report, std::string_view what) {
    report.warnings.push_back(unverified_warning(what));
    report.complete = false;
}

}  // namespace cuload::detail
