#include "cuda/in_process.hpp"

#include <memory>

#include "platform/process.hpp"
#include "support/error.hpp"
#include "support/threads/exit.hpp"

namespace cuload::detail {

void InProcessCompiler::run(const std::function<void(const std::stop_token&)>& job) {
    run_stoppable([&](const std::stop_token& stop) {
        if (running_ != 0 && process_ != process_id()) {
            fail(Cause::context_lost,
                 fmt::format("this process was forked while its parent was in {}, whose locks do not survive that",
                             name_),
                 "fork while nothing compiles, or start the child with exec; nvcc works here all the same");
        }
        if (jobs_ != 0 && !stop.stop_possible()) {
            fail(Cause::context_lost, fmt::format("{} has shut down, as the process is exiting", name_),
                 "compile before main returns");
        }
        const GrowingStatics statics{jobs_};
        process_ = process_id();
        ++running_;
        const auto leave = [](std::atomic<int>* count) { --*count; };
        const std::unique_ptr<std::atomic<int>, decltype(leave)> inside{&running_, leave};
        job(stop);
    });
}

}  // namespace cuload::detail
