#include "jit/targets.hpp"

#include "cuda/context.hpp"
#include "image/releases.hpp"
#include "support/error.hpp"

namespace cuload::detail {

Target target_of(const DeviceInfo& device) {
    return {device.arch, driver().version,
            fmt::format("device {} ({}, {})", device.ordinal, device.name, device.arch.str())};
}

Target local_target() {
    try {
        return target_of(default_device());
    } catch (const Error& error) {
        if (error.cause() != Cause::no_driver) throw;
        throw Error{Cause::no_driver,
                    "no architecture was given, and there is no GPU here to take it from: " + error.message(),
                    {.hint = "name the GPU that the code is for: --arch sm_90, or .arch = \"sm_90\" in the options",
                     .result = error.result()}};
    }
}

bool can_serve(Version toolkit, const Target& target) noexcept {
    const Release* const first = first_release_with(target.arch);
    const bool knows_gpu =
        target.arch.sm() >= oldest_sm(toolkit) && (first == nullptr ? !newest_ptx(toolkit) : first->cuda <= toolkit);
    return knows_gpu && (!target.driver || toolkit.major <= target.driver->major);
}

void validate(const JitOptions& options) {
    if (options.optimization && (*options.optimization < 0 || *options.optimization > 4)) {
        fail(Cause::invalid_argument, fmt::format("there is no optimisation level {}", *options.optimization),
             "use 0 to 4");
    }
    if (options.max_registers && (*options.max_registers < 1 || *options.max_registers > 255)) {
        fail(Cause::invalid_argument, fmt::format("a thread cannot be limited to {} registers", *options.max_registers),
             "use 1 to 255");
    }
}

}  // namespace cuload::detail
