#include "cuda/ptxas.hpp"

#include "cuda/jit_settings.hpp"
#include "cuda/toolkit.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

struct Ptxas {
    std::optional<Version> version;
};

Ptxas ask_version() {
    if (toolkit().ptxas.empty()) return {};
    try {
        const std::string banner = run_filter({toolkit().ptxas, "--version"}, {}).messages;
        const std::string_view release = after(banner, "release ");
        const auto major = leading_number<int>(release);
        const auto minor = leading_number<int>(after(release, "."));
        if (major && minor) return {Version{*major, *minor}};
    } catch (const Error& error) {
        log(LogLevel::warning, "{}", error.message());
    }
    return {};
}

}  // namespace

std::optional<Version> ptxas_version() { return immortal<Lazy<Ptxas>>().get(ask_version).version; }

Assembled run_ptxas(std::string_view ptx, Arch arch, const JitOptions& options, Relocatable relocatable) {
    std::vector<std::string> command{
        toolkit().ptxas, "-v", "-arch=" + arch.str(), "-o", std::string{filter_output}, std::string{filter_input}};
    if (relocatable == Relocatable::yes) command.emplace_back("-c");
    // Like the driver, ptxas stops at level 3, and takes debug information only at level 0.
    if (options.optimization && !options.debug)
        command.push_back(fmt::format("-O{}", std::min(*options.optimization, 3)));
    if (options.max_registers) command.push_back(fmt::format("-maxrregcount={}", *options.max_registers));
    if (options.debug) command.emplace_back("-g");
    if (options.line_info && !options.debug) command.emplace_back("-lineinfo");
    if (ptx.size() >= split_compile_threshold && ptxas_version() >= Version{12, 4}) {
        command.push_back(fmt::format("--split-compile={}", thread_count(options.threads)));
    }

    const FilterResult result = run_filter(command, to_bytes(ptx));
    Assembled assembled{.cubin = {}, .log = replace_all(result.messages, filter_input, ptxas_input_name)};
    if (result.signal != 0) {
        assembled.log += fmt::format("ptxas fatal   : the PTX compiler was killed by signal {}\n", result.signal);
    } else if (result.exit_status.value_or(0) == 0 && result.output.size() != 0) {
        assembled.cubin = result.output;
    }
    return assembled;
}

}  // namespace cuload::detail
