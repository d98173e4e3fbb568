#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace cli {
namespace {

std::string verdict(const CheckFlags& flags, std::optional<cuload::Arch> arch) {
    return fmt::format("loads on {}{}", arch ? arch->str() : "this machine's GPU",
                       flags.driver ? " with a CUDA " + flags.driver->str() + " driver" : "");
}

Json to_json(const cuload::Report& report, const std::string& message) {
    Json object = report.error ? failure_json(*report.error, report.warnings)
                               : Json{{"ok", true}, {"cause", nullptr},  {"message", message},
                                      {"hint", ""}, {"log", report.log}, {"warnings", report.warnings}};
    object.update({{"complete", report.complete}, {"route", report.route}});
    return object;
}

void print_text(const cuload::Report& report, const std::string& message) {
    if (report.error) return print_failure(*report.error, report.warnings, Style::text);
    print_warnings(report.warnings);
    for (const std::string& step : report.route) fmt::print("route: {}\n", step);
    fmt::print("ok: {}{}\n", message, report.complete ? "" : ", as far as can be verified here");
}

}  // namespace

bool check(const CheckFlags& flags, Style style) {
    Json results = Json::array();
    bool all_load = true;
    for (const std::optional<cuload::Arch> arch : flags.inputs.each_arch()) {
        const cuload::CheckOptions options{
            .arch = arch, .driver = flags.driver, .require = flags.require, .load = flags.inputs.load};
        const cuload::Report report = cuload::check(flags.inputs.paths(), options);
        all_load &= report.ok();
        if (style == Style::text) print_text(report, verdict(flags, arch));
        results.push_back(to_json(report, verdict(flags, arch)));
        if (arch) results.back()["arch"] = arch->str();
    }
    if (style == Style::text) return all_load;
    // The first refusal speaks for them all.
    const auto refusal = std::ranges::find_if(results, [](const Json& each) { return each["ok"] == false; });
    Json object = all_load ? results.front() : *refusal;
    if (results.size() > 1) {
        object["complete"] = std::ranges::all_of(results, [](const Json& each) { return each["complete"] == true; });
        object["results"] = results;
    }
    print_json(object);
    return all_load;
}

}  // namespace cli
