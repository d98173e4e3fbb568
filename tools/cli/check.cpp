#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "output.hpp"
#include "package.hpp"

namespace cli {
namespace {

std::string verdict(const CheckFlags& flags, std::optional<cuload::Arch> arch) {
    return fmt::format("loads on {}{}{}", arch ? arch->str() : "this machine's GPU",
                       flags.driver ? " with a CUDA " + flags.driver->str() + " driver" : "",
                       flags.driver_only ? " and no toolkit" : "");
}

Json to_json(const cuload::Report& report, const std::string& message) {
    Json object = report.error ? failure_json(*report.error, report.warnings)
                               : Json{{"ok", true}, {"cause", nullptr},  {"message", message},
                                      {"hint", ""}, {"log", report.log}, {"warnings", report.warnings}};
    object.update({{"complete", report.complete},
                   {"route", report.route},
                   {"compiled_by", report.compiled_by},
                   {"ptx_bytes", report.ptx_bytes}});
    return object;
}

void print_text(const cuload::Report& report, const std::string& message) {
    if (report.error) return print_failure(*report.error, report.warnings, Style::text);
    fmt::print("ok: {}{}\n", message, report.complete ? "" : ", as far as can be verified here");
    if (!report.compiled_by.empty()) fmt::print("compiled by: {}\n", comma_list(report.compiled_by, ", then "));
    if (report.compiled_by.empty() && !report.route.empty()) fmt::print("compiled by: {}\n", report.route.front());
    if (report.ptx_bytes != 0)
        fmt::print("first start: up to {} of PTX must be compiled\n", describe_size(report.ptx_bytes));
    print_warnings(report.warnings);
}

/// Prints it too, unless it is for JSON. `whole` is what gets one verdict on all its images, or null.
Json judge(const CheckFlags& flags, const Package* whole, std::optional<cuload::Arch> arch, Style style) {
    const cuload::CheckOptions options{.arch = arch,
                                       .driver = flags.driver,
                                       .require = flags.require,
                                       .load = flags.inputs.load,
                                       .driver_only = flags.driver_only};
    std::string message = verdict(flags, arch);
    if (whole == nullptr) {
        const cuload::Report report = cuload::check(flags.inputs.paths(), options);
        if (style == Style::text) print_text(report, message);
        return to_json(report, message);
    }
    const cuload::LibraryReport report = cuload::check_all(
        whole->path(), options, progress_on_terminal(whole->is_folder() ? Counting::read_bytes : Counting::images));
    message += fmt::format(
        " ({} of {} images{})", report.runnable, report.images,
        whole->is_folder() ? fmt::format(", in {} file{}", report.files, report.files == 1 ? "" : "s") : "");
    if (style == Style::text && report.partly) {
        fmt::print("partly: {}\n", report.error.value().what());
        print_warnings(report.warnings);
    } else if (style == Style::text) {
        print_text(report, message);
    }
    Json object = to_json(report, message);
    object.update(
        {{"images", report.images}, {"runnable", report.runnable}, {"missing_kernels", report.missing_kernels}});
    if (whole->is_folder()) {
        object.update({{"files", report.files},
                       {"files_at_fault", report.files_at_fault},
                       {"files_that_run", report.files_that_run},
                       {"partly", report.partly}});
    }
    return object;
}

}  // namespace

bool check(const CheckFlags& flags, Style style) {
    const std::vector<std::string>& files = flags.inputs.files;
    std::optional<Package> whole;
    const cuload::LoadOptions& load = flags.inputs.load;
    // A program loads its own code, with none of cuload's repairs, unless one image of it is asked about.
    const bool names_image = load.image || !load.kernels.empty() || !flags.require.empty();
    const bool all = flags.all || std::ranges::any_of(files, is_package) ||
                     (files.size() == 1 && !names_image && is_program(files.front()));
    if (all && files.size() != 1)
        throw cuload::Error{cuload::Cause::invalid_argument,
                            "a verdict on all images is for one file, folder or archive",
                            {.hint = "check each by itself"}};
    if (all) whole.emplace(files.front(), flags.inputs.load.limits);
    Json results = Json::array();
    bool all_load = true;
    std::vector<std::optional<cuload::Arch>> archs = flags.inputs.each_arch();
    archs.erase(std::ranges::unique(archs).begin(), archs.end());  // 9.0+PTX names its GPU twice
    for (const std::optional<cuload::Arch> arch : archs) {
        results.push_back(judge(flags, whole ? &*whole : nullptr, arch, style));
        all_load &= results.back()["ok"] == true;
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
