#include "cuda/in_process.hpp"

#include "platform/process.hpp"
#include "support/error.hpp"
#include "support/threads/exit.hpp"

namespace cuload::detail {

void InProcessCompiler::run(const std::function<void(const std::stop_token&)>& job) {
    run_stoppable([&](const std::stop_token& stop) {
        if (jobs_ != 0 && !stop.stop_possible()) {
            fail(Cause::context_lost, fmt::format("{} has shut down, as the process is exiting", name_),
                 "compile before main returns");
        }
        // A child would find the library's locks held, in its own compiles and in its exit.
        const ForkDelay no_fork;
        const GrowingStatics statics{jobs_};
        job(stop);
    });
}

}  // namespace cuload::detail
