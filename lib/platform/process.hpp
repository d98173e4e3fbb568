#pragma once

#include <chrono>
#include <stop_token>
#include <vector>

#include "platform/files.hpp"

namespace cuload::detail {

/// Empty when unset.
std::string environment(const char* name);
/// Whether it runs with more rights than the user who started it, as a set-uid program does.
bool is_privileged() noexcept;
int process_id() noexcept;
bool is_main_thread() noexcept;
/// Whether this process was forked and has not called exec since.
bool is_forked_child();
void on_fork(void (*in_child)()) noexcept;
/// How many CPUs' time the control groups under `root` allow a process whose /proc/self/cgroup is `membership`.
std::optional<unsigned> cpu_quota(const std::string& root, std::string_view membership);
/// The CPUs in the affinity mask, or fewer under a quota.
unsigned usable_cpus();
/// The CPU time of the calling thread.
std::chrono::nanoseconds time_worked() noexcept;

/// A fork waits until no other thread holds one. They may nest.
class ForkDelay {
public:
    ForkDelay() noexcept;
    ForkDelay(const ForkDelay&) = delete;
    ForkDelay& operator=(const ForkDelay&) = delete;
    ~ForkDelay();
};

/// The paths under which a filter finds its input and writes its output.
inline constexpr std::string_view filter_input = "/proc/self/fd/3";
inline constexpr std::string_view filter_output = "/proc/self/fd/4";

struct ProgramRun {
    /// Why it could not be run.
    std::error_code error{};
    /// Empty if it was killed, or if the application reaps its children itself.
    std::optional<int> exit_status{};
    int signal = 0;
    /// Its standard output and standard error.
    std::string messages{};
    std::string output{};
};

/// Runs a program over files that exist only in memory, so that neither a full nor a read-only disk matters.
/// It speaks English, and depends on neither the application's signals nor its standard input. Each of `settings` is
/// NAME=VALUE for its environment. A stop kills it, with all that it has started.
ProgramRun run_program(const std::vector<std::string>& command, std::string_view input,
                       const std::stop_token& stop = {}, std::vector<std::string> settings = {});

/// The same for a command of a build, whose program is looked for on the `PATH`.
ProgramRun run_in_folder(const std::string& folder, const std::vector<std::string>& command,
                         const std::stop_token& stop);

}  // namespace cuload::detail
