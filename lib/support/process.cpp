#include "support/process.hpp"

#include <cuload/limits.hpp>

#include "support/error.hpp"
#include "support/files.hpp"

namespace cuload::detail {

std::string FilterResult::trouble() const {
    if (!refusal.empty()) return "cannot start: " + refusal;
    return signal == 0 ? "" : fmt::format("was killed by signal {}", signal);
}

FilterResult run_filter(const std::vector<std::string>& command, Bytes input, const std::stop_token& stop,
                        const std::vector<std::string>& settings) try {
    const ProgramRun run = run_program(command, as_text(input), settings, stop);
    if (run.error) return {.refusal = run.error.message()};
    const auto contents = [&](const Descriptor& file) { return read_all(file, command.front(), Limits{}.file_bytes); };
    return {{}, run.exit_status, run.signal, std::string{contents(run.messages).text()}, contents(run.output)};
} catch (const Error& error) {
    return {.refusal = std::string{error.message()}};
}

}  // namespace cuload::detail
