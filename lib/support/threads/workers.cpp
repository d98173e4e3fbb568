#include "support/threads/workers.hpp"

#include <system_error>
#include <thread>

#include "platform/library.hpp"
#include "support/log.hpp"
#include "support/threads/exit.hpp"
#include "support/threads/stop.hpp"
#include "support/unload.hpp"

namespace cuload::detail {

void Workers::run(std::function<void()> job, unsigned threads) {
    std::unique_lock lock{mutex_};
    waiting_.push_back(std::move(job));
    if (running_ >= threads || is_unloading()) return;
    ++running_;
    lock.unlock();

    const ThreadPin pin;
    try {
        std::thread{[this, pin] {
            work();
            // An exit that waits for this thread is itself running in the library.
            if (!exit_token().stop_requested()) pin.release_when_thread_ends();
        }}.detach();
    } catch (const std::system_error& error) {
        pin.release_now();
        log(LogLevel::warning, "background work is put off, since no thread can be started: {}", error.what());
        lock.lock();
        --running_;
    }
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
