#include "support/log.hpp"

#include <cassert>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "support/lazy.hpp"
#include "support/standard_error.hpp"
#include "support/text.hpp"

namespace cuload {
namespace {

LogLevel level_from_environment() { return detail::log_level_named(detail::environment("CULOAD_LOG")); }

struct Settings {
    /// Guarded by `Outbox::mutex`.
    LogSink sink = detail::standard_error_sink();
    std::atomic<LogLevel> level = level_from_environment();
};

/// No thread waits for the sink, which may itself be waiting for that thread inside cuload. A message that comes
/// while the sink is busy is left for the thread that is calling it.
struct Outbox {
    std::mutex mutex;
    std::condition_variable idle;
    std::deque<std::pair<LogLevel, std::string>> waiting;
    bool delivering = false;
};

thread_local bool inside_sink = false;

void deliver(const LogSink& sink, LogLevel level, std::string_view text) noexcept {
    inside_sink = true;
    try {
        sink(level, text);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a sink that fails must not fail the call that logged
    }
    inside_sink = false;
}

}  // namespace

void set_log_sink(LogSink sink, LogLevel level) {
    if (!sink) {
        sink = detail::standard_error_sink();
        level = level_from_environment();
    }
    auto& settings = detail::immortal<Settings>();
    auto& outbox = detail::per_process<Outbox>();
    std::unique_lock lock{outbox.mutex};
    // What the old sink refers to may die once this returns.
    outbox.idle.wait(lock, [&] { return !outbox.delivering || inside_sink; });
    std::swap(settings.sink, sink);
    settings.level = level;
}

bool detail::in_log_sink() noexcept { return inside_sink; }

bool detail::log_enabled(LogLevel level) noexcept {
    assert(swap_locks_held == 0);
    return level >= immortal<Settings>().level && !inside_sink;
}

void detail::write_log(LogLevel level, std::string_view message) noexcept try {
    if (!log_enabled(level)) return;
    auto& outbox = per_process<Outbox>();
    std::unique_lock lock{outbox.mutex};
    outbox.waiting.emplace_back(level, printable(message));
    if (std::exchange(outbox.delivering, true)) return;
    while (!outbox.waiting.empty()) {
        const auto next = std::move(outbox.waiting.front());
        outbox.waiting.pop_front();
        LogSink sink = immortal<Settings>().sink;
        lock.unlock();
        deliver(std::exchange(sink, {}), next.first, next.second);
        lock.lock();
    }
    outbox.delivering = false;
    outbox.idle.notify_all();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): out of memory, which the caller will meet too
}

}  // namespace cuload
