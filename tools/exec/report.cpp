#include "report.hpp"

#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>

#include "folder.hpp"
#include "platform/library.hpp"
#include "support/files.hpp"
#include "support/lazy.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::exec {

using namespace detail;

namespace {

struct Failure {
    std::string file;
    bool handled = false;
};

struct Failures {
    std::mutex mutex;
    std::map<std::string, Failure> by_message;
};

struct Run {
    std::string folder = parent_of(LoadedBinary::at(reinterpret_cast<const void*>(&is_explain_only)).name);
    bool explain_only = is_file(folder + '/' + explain_only_mark);
};

constexpr const char* aside_note = "cuload: the program went on after this, which may not matter:\n";

std::string file_for(std::string_view message, std::string_view extension = waiting_extension) {
    return fmt::format("{}/{}{}", immortal<Run>().folder, hash(to_bytes(message)).hex(), extension);
}

void say_at_exit(int status, void* /*unused*/) {
    auto& failures = per_process<Failures>();
    const std::lock_guard lock{failures.mutex};
    for (const auto& [message, failure] : failures.by_message) {
        std::ignore = remove_file(file_for(message, aside_extension));
        if (!failure.handled || status != 0) say_once(file_for(message), (failure.handled ? aside_note : "") + message);
    }
}

}  // namespace

bool is_explain_only() { return immortal<Run>().explain_only; }

void report_repair(std::string_view line) {
    const std::string message = fmt::format("cuload: {}\n", printable_line(line));
    say_once(file_for(message), message);
}

void report_failure(const Error& error, const std::string& file) {
    log(LogLevel::info, "a load failed: {}", error.message());
    const std::string message = fmt::format("cuload: {}\n", error.what());
    auto& failures = per_process<Failures>();
    const std::lock_guard lock{failures.mutex};
    if (failures.by_message.empty()) ::on_exit(say_at_exit, nullptr);
    // A failure that comes again and again must not start its wait afresh.
    const auto [known, is_new] = failures.by_message.try_emplace(message, Failure{file});
    if (!is_new && !std::exchange(known->second.handled, false)) return;
    if (replace_file(file_for(message), immortal<Run>().folder + "/message", message))
        say_once(file_for(message), message);
}

void report_other_code(const std::string& file) {
    auto& failures = per_process<Failures>();
    const std::lock_guard lock{failures.mutex};
    for (auto& [message, failure] : failures.by_message) {
        if (failure.handled || (!failure.file.empty() && failure.file != file)) continue;
        failure.handled = true;
        std::ignore = remove_file(file_for(message));  // it may have been said already
        // A program cannot miss the failure of a load. It may well miss that of a lookup, and then abort.
        if (!failure.file.empty()) std::ignore = write_file(file_for(message, aside_extension), aside_note + message);
    }
}

}  // namespace cuload::exec
