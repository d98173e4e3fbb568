#include "support/threads/workers.hpp"

#include <system_error>
#include <thread>

#include "support/log.hpp"
#include "support/threads/exit.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {

void Workers::run(std::function<void()> job, unsigned threads) try {
    const std::lock_guard lock{mutex_};
    waiting_.push_back(std::move(job));
    if (running_ >= threads) return;
    std::thread{[this] { work(); }}.detach();
    ++running_;
} catch (const std::system_error& error) {
    log(LogLevel::warning, "background work is put off, since no thread can be started: {}", error.what());
}

void Workers::work() {
    const std::stop_token exit = exit_token();
    const StopScope scope{&exit};
    while (true) {
        const ExitDelay delay;
        std::unique_lock lock{mutex_};
        if (waiting_.empty() || !delay) {
            --running_;
            return;
        }
        const std::function<void()> job = std::move(waiting_.front());
        waiting_.pop_front();
        lock.unlock();
        job();
    }
}

}  // namespace cuload::detail
