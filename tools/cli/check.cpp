#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace cli {

bool check(const CheckFlags& flags, Style style) {
    const cuload::LoadOptions& load = flags.inputs.load;
    const cuload::Report report = cuload::check(flags.inputs.paths(), {.arch = flags.inputs.arch,
                                                                       .driver = flags.driver,
                                                                       .require = flags.require,
                                                                       .compile = load.compile,
                                                                       .strict = load.strict,
                                                                       .image = load.image,
                                                                       .limits = load.limits});
    if (report.error) {
        print_failure(*report.error, report.warnings, style);
        return false;
    }

    const std::string message =
        fmt::format("loads on {}{}", flags.inputs.arch ? flags.inputs.arch->str() : "this machine's GPU",
                    flags.driver ? " with a CUDA " + flags.driver->str() + " driver" : "");
    if (style == Style::json) {
        print_json({{"ok", true},
                    {"cause", nullptr},
                    {"message", message},
                    {"hint", ""},
                    {"log", report.log},
                    {"warnings", report.warnings}});
    } else {
        print_warnings(report.warnings);
        const bool partly = std::ranges::any_of(
            report.warnings, [](const std::string& each) { return each.starts_with("not verified"); });
        fmt::print("ok: {}{}\n", message, partly ? ", as far as can be verified here" : "");
    }
    return true;
}

}  // namespace cli
