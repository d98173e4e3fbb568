#include "diagnose/load_errors.hpp"

#include "diagnose/ptx_errors.hpp"
#include "image/reach.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"
#include "target/results.hpp"

namespace cuload::detail {

Error explain_load_failure(const Image& code, const Target& target, int result, const std::string& log) {
    const auto refusal = [&](Cause cause, std::string_view why, const std::string& hint) {
        return Error{cause,
                     fmt::format("{}: {} [{}]", code.name(), why, result_name(result)),
                     {.hint = hint, .log = log, .result = result}};
    };
    const std::optional<Producer> compiler = compiler_at_hand(code);
    if (code.format() == Format::ptx && contains(log, "ptxas")) {
        return explain_ptx_failure(code, target,
                                   {log, result, target.driver ? newest_ptx(*target.driver) : std::nullopt});
    }

    switch (static_cast<DriverResult>(result)) {
        case DriverResult::no_binary_for_gpu:
            return refusal(Cause::wrong_architecture,
                           fmt::format("the driver found no code in it for {}", target.describe()),
                           hint_for_gpu(target.arch, compiler));
        case DriverResult::out_of_memory:
            return refusal(Cause::resource_limit,
                           fmt::format("its code and variables do not fit in the free memory of {}", target.describe()),
                           "free device memory, or shrink its __device__ arrays");
        case DriverResult::jit_compiler_not_found:
        case DriverResult::jit_compilation_disabled:
            return refusal(Cause::no_driver, "the driver's PTX compiler is missing or switched off",
                           "unset CUDA_DISABLE_PTX_JIT and install libnvidia-ptxjitcompiler, or ship a cubin");
        case DriverResult::unsupported_ptx_version:
            return refusal(Cause::driver_too_old, "the driver does not know its PTX version",
                           compiler ? "upgrade the driver, or rebuild with an older toolkit"
                                    : "upgrade the driver, or look for a build of it made with an older CUDA");
        case DriverResult::invalid_ptx:
            return refusal(Cause::invalid_ptx, "the driver refused the PTX",
                           "cuload check shows what the toolkit's compiler makes of it");
        case DriverResult::invalid_image:
            return refusal(Cause::damaged, "its headers are sound, but the driver refused what is inside",
                           fmt::format("{} it again; if a newer toolkit made it, upgrade the driver",
                                       compiler ? "build" : "install"));
    }
    return refusal(Cause::driver, "the driver refused it",
                   "run again with CUDA_LOG_FILE=stderr for the driver's own account");
}

}  // namespace cuload::detail
