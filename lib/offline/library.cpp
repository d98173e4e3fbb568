#include <algorithm>
#include <cuload/build.hpp>
#include <cuload/library.hpp>

#include "image/formats/read.hpp"
#include "image/select.hpp"
#include "image/symbols/search.hpp"
#include "jit/plan/plan.hpp"
#include "offline/check_options.hpp"
#include "offline/library_verdict.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload {

using namespace detail;

namespace {

void check_required(const std::vector<Image>& images, const std::vector<std::string>& names, const Target& target) {
    for (const std::string& name : names) {
        const std::vector<Sighting> sightings = find_in(images, name);
        if (sightings.empty()) image_named_by(images, {&name, 1}, target.arch);  // which explains the miss
        const auto runs = [&](const Sighting& sighting) {
            return std::ranges::any_of(sighting.entries, [&](std::size_t index) {
                const Entry& entry = images[sighting.image].entries()[index];
                return runs_on(entry.kind, entry.arch, target.arch);
            });
        };
        if (std::ranges::any_of(sightings, runs)) continue;
        fail(Cause::wrong_architecture,
             fmt::format("{} has {}, but not for {}", images.front().name(), name, target.describe()),
             "cuload inspect --find lists the architectures that have it");
    }
}

[[noreturn]] void refuse_entries(const Image& image, Cause cause, std::string_view why) {
    std::vector<std::string> listed;
    for (const Entry& entry : image.entries())
        listed.push_back(fmt::format("{} {}", to_string(entry.kind), entry.arch.str()));
    fail(cause, fmt::format("{}: {}; it has {}", image.name(), why, join(listed, ", ")),
         "name an architecture (--arch), and a kind by the output's ending: .cubin, .ptx, or .fatbin for them all");
}

}  // namespace

LibraryReport check_all(const Path& file, const CheckOptions& options, const ProgressCallback& progress) {
    LibraryReport report;
    try {
        const LoadOptions load = load_options(options);
        const Target target = target_for(options, report);
        const std::vector<Image> images = load.image ? std::vector{Image::from_file(file, {load.image, load.limits})}
                                                     : Image::all_from_file(file, load.limits);
        check_target(target, images.front().name());
        std::vector<Standing> standings(images.size());
        for_each_image(images.size(), progress, [&](std::size_t i) { standings[i] = standing_of(images[i], target); });
        judge_library(images, standings, target, load.strict, report);
        if (const auto by_ptx =
                static_cast<std::size_t>(std::ranges::count(standings, Format::ptx, &Standing::runs_as));
            by_ptx != 0) {
            report.warnings.push_back(fmt::format("{}the instructions of the {} that the driver would compile from PTX",
                                                  not_verified, counted(by_ptx, "image")));
        }
        check_required(images, options.require, target);
    } catch (...) {
        report.error = current_error();
    }
    note_completeness(report);
    return report;
}

Image extract(const Path& file, const ExtractOptions& options, const ProgressCallback& progress) {
    const std::vector<Image> all = Image::all_from_file(file, options.limits);
    const bool by_name = !options.find.empty() && !options.image;
    const Image image = by_name ? all[image_named_by(all, {&options.find, 1}, options.arch, progress)]
                                : choose_image(all, file.str(), {options.image, options.limits});
    std::vector<Image> entries;
    for (std::size_t i = 0; options.kind != Format::fatbin && i < image.entries().size(); ++i) {
        const Entry& entry = image.entries()[i];
        if (entry.kind == options.kind.value_or(entry.kind) &&
            (!options.arch || runs_on(entry.kind, entry.arch, *options.arch)))
            entries.push_back(image.extract(i));
    }
    if (options.kind == Format::fatbin) entries.push_back(image.format() == Format::fatbin ? image : bundle({image}));
    if (entries.empty())
        refuse_entries(image, options.arch ? Cause::wrong_architecture : Cause::not_found,
                       "no entry is what was asked for");
    if (entries.size() > 1 && !options.arch) refuse_entries(image, Cause::ambiguous, "several entries would do");
    const Image chosen = *std::ranges::max_element(entries, {}, [](const Image& each) {
        const Entry& entry = each.entries().front();
        return std::tuple{entry.kind == Format::cubin, entry.kind == Format::ptx, entry.arch.sm(),
                          entry.arch.variant()};
    });
    if (!options.find.empty() && find_in({chosen}, options.find).empty()) require_symbol(chosen, options.find);
    return chosen;
}

}  // namespace cuload
