#include "support/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "support/files.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload {
namespace {

/// Indexed by `LogLevel`.
constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                            spdlog::level::off};

spdlog::level::level_enum to_spdlog(LogLevel level) { return levels[static_cast<std::size_t>(level)]; }

class CallbackSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
    explicit CallbackSink(LogSink callback) : sink_{std::move(callback)} {}

protected:
    void sink_it_(const spdlog::details::log_msg& message) override {
        const auto level = static_cast<LogLevel>(std::ranges::find(levels, message.level) - levels.begin());
        sink_(level, {message.payload.data(), message.payload.size()});
    }
    void flush_() override {}

private:
    LogSink sink_;
};

/// The logger stays out of spdlog's registry, which is the application's.
struct Logging {
    Logging() { use_standard_error(); }

    void use_standard_error() {
        logger.sinks() = {std::make_shared<spdlog::sinks::stderr_sink_st>()};
        logger.set_level(spdlog::level::from_str(detail::environment("CULOAD_LOG")));
    }

    std::recursive_mutex mutex;  // a sink may call cuload, which may log
    spdlog::logger logger{"cuload"};
};

}  // namespace

void set_log_sink(LogSink sink, LogLevel level) {
    auto& logging = detail::immortal<Logging>();
    const std::lock_guard lock{logging.mutex};
    if (sink) {
        logging.logger.sinks() = {std::make_shared<CallbackSink>(std::move(sink))};
        logging.logger.set_level(to_spdlog(level));
    } else {
        logging.use_standard_error();
    }
}

bool detail::log_enabled(LogLevel level) noexcept { return immortal<Logging>().logger.should_log(to_spdlog(level)); }

void detail::write_log(LogLevel level, std::string_view message) noexcept {
    try {
        auto& logging = immortal<Logging>();
        const std::string text = printable(message);
        const std::lock_guard lock{logging.mutex};
        logging.logger.log(to_spdlog(level), spdlog::string_view_t{text});
    } catch (...) {  // NOLINT(bugprone-empty-catch): a sink that fails must not fail the call that logged
    }
}

}  // namespace cuload
