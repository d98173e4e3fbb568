#include "cuda/ptxas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "cuda/toolkit.hpp"
#include "platform/process.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {
namespace {

[[noreturn]] void fail_in_ptxas(std::string_view what) {
    fail(Cause::no_toolkit, fmt::format("{} {}", toolkit().ptxas, what),
         "check that it runs, and the limits on memory, processes, open files and file size");
}

bool blames_input(std::string_view log) {
    constexpr std::string_view own_troubles[] = {"Unknown option", "for option",        "Unknown argument",
                                                 "Internal error", "Memory allocation", "could not be opened",
                                                 "Could not open", "Could not write"};
    return (contains(log, "error   :") || contains(log, "fatal   :")) &&
           std::ranges::none_of(own_troubles, [&](std::string_view phrase) { return contains(log, phrase); });
}

}  // namespace

std::optional<Version> release_of_program(const std::string& path) {
    const ProgramRun banner = path.empty() ? ProgramRun{} : run_program({path, "--version"}, {});
    if (banner.error) log(LogLevel::warning, "cannot run {}: {}", path, banner.error.message());
    const std::string_view release = after(banner.messages, "release ");
    const auto major = leading_number<int>(release);
    const auto minor = leading_number<int>(after(release, "."));
    return major && minor ? std::optional{Version{*major, *minor}} : std::nullopt;
}

std::optional<Version> ptxas_version() {
    // A failure is not remembered, since it may be for want of processes or descriptors just now.
    static std::atomic<Version> known;
    if (const Version release = known; release.major != 0) return release;
    const std::optional<Version> release = release_of_program(toolkit().ptxas);
    if (release) known = *release;
    return release;
}

Assembled run_ptxas(std::string_view ptx, const std::vector<std::string>& flags) {
    std::vector<std::string> command{toolkit().ptxas, "-o", std::string{filter_output}, std::string{filter_input}};
    command.insert(command.end(), flags.begin(), flags.end());
    ProgramRun result;
    run_stoppable([&](const std::stop_token& stop) { result = run_program(command, ptx, stop); });
    if (result.error) fail_in_ptxas("cannot start: " + result.error.message());
    if (result.signal != 0) fail_in_ptxas(fmt::format("was killed by signal {}", result.signal));
    std::string log = replace_all(result.messages, filter_input, ptxas_input_name);
    if (result.exit_status.value_or(0) == 0 && !result.output.empty())
        return {Blob::copy_of(result.output), std::move(log)};
    if (!blames_input(log)) fail_in_ptxas("failed: " + (trim(log).empty() ? "it did not say why" : excerpt(log)));
    return {std::nullopt, std::move(log)};
}

}  // namespace cuload::detail
