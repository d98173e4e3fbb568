#include "support/threads/stop.hpp"

#include <utility>

#include "platform/process.hpp"
#include "support/error.hpp"
#include "support/threads/exit.hpp"

namespace cuload::detail {
namespace {

thread_local const std::stop_token* current_token = nullptr;

/// False if the job was stopped, or never started.
bool run_to_end(const std::function<void(const std::stop_token&)>& job) {
    const ExitDelay delay;
    if (!delay) return false;
    std::stop_source either;
    const auto stop = [&] { either.request_stop(); };
    const std::stop_callback by_exit{exit_token(), stop};
    const std::stop_callback by_owner{current_token != nullptr ? *current_token : std::stop_token{}, stop};
    if (!either.stop_requested()) job(either.get_token());
    return !either.stop_requested();
}

}  // namespace

StopScope::StopScope(const std::stop_token* token) noexcept : outer_{std::exchange(current_token, token)} {}

StopScope::~StopScope() { current_token = outer_; }

const std::stop_token* StopScope::current() noexcept { return current_token; }

bool is_stopped() {
    return current_token != nullptr && (current_token->stop_requested() || exit_token().stop_requested());
}

void run_stoppable(const std::function<void(const std::stop_token&)>& job) {
    if (run_to_end(job)) return;
    if (current_token != nullptr)
        fail(Cause::context_lost, "the compile was stopped", "its result was no longer wanted");
    let_exit_finish();
    job({});
}

void run_in_process(std::string_view library, std::atomic<int>& jobs,
                    const std::function<void(const std::stop_token&)>& job) {
    run_stoppable([&](const std::stop_token& stop) {
        if (jobs != 0 && !stop.stop_possible()) {
            fail(Cause::context_lost, fmt::format("{} has shut down, as the process is exiting", library),
                 "compile before main returns");
        }
        const ForkDelay no_fork;  // a child would find the library's locks held, in its own compiles and in its exit
        const GrowingStatics statics{jobs};
        job(stop);
    });
}

}  // namespace cuload::detail
