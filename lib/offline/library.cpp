#include <algorithm>
#include <cuload/build.hpp>
#include <cuload/library.hpp>
#include <numeric>

#include "image/formats/read.hpp"
#include "image/select.hpp"
#include "image/symbols/search.hpp"
#include "offline/check_options.hpp"
#include "offline/driver_cache.hpp"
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
            return !inputs_to_relink(images[sighting.image], target.arch).empty() ||
                   std::ranges::any_of(sighting.entries, [&](std::size_t index) {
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

void note_doubts(const FileVerdict& verdict, const Target& target, Report& notes) {
    if (auto warning = driver_cache_warning(verdict.report.ptx_bytes, target.arch))
        notes.warnings.push_back(*std::move(warning));
    if (verdict.from_ptx != 0) {
        note_unverified(notes, fmt::format("the instructions of the {} that the driver would compile from PTX",
                                           counted(verdict.from_ptx, "image")));
    }
    if (verdict.unread != 0) {
        note_unverified(notes, fmt::format("the {} whose code for {} only the driver reads, such as Tile IR",
                                           counted(verdict.unread, "image"), target.arch.str()));
    }
}

[[noreturn]] void refuse_entries(const Image& image, Cause cause, std::string_view why) {
    std::vector<std::string> listed;
    for (const Entry& entry : image.entries())
        listed.push_back(fmt::format("{} {}", to_string(entry.kind), entry.arch.str()));
    fail(cause, fmt::format("{}: {}; it has {}", image.name(), why, join(listed, ", ")),
         "name an architecture (--arch), and a kind by the output's ending: .cubin, .ptx, or .fatbin for them all");
}

std::size_t entry_for(const Image& image, const ExtractOptions& options) {
    std::vector<std::size_t> entries(image.entries().size());
    std::iota(entries.begin(), entries.end(), 0);
    if (options.arch) entries = best_first(image.entries(), {*options.arch}, Purpose::load);
    std::erase_if(entries, [&](std::size_t i) { return options.kind && image.entries()[i].kind != options.kind; });
    if (entries.empty())
        refuse_entries(image, options.arch ? Cause::wrong_architecture : Cause::not_found,
                       "no entry is what was asked for");
    if (entries.size() > 1 && !options.arch) refuse_entries(image, Cause::ambiguous, "several entries would do");
    return entries.front();
}

}  // namespace

LibraryReport check_all(const Path& file, const CheckOptions& options, const ProgressCallback& progress) {
    FileVerdict verdict;
    Report notes;
    try {
        const LoadOptions load = load_options(options);
        const Target target = target_for(options, notes);
        const std::vector<Image> images = load.image ? std::vector{Image::from_file(file, {load.image, load.limits})}
                                                     : Image::all_from_file(file, load.limits);
        check_target(target, images.front().name(), Loader::itself);
        verdict = judge_file(images, target, load.strict, progress);
        if (verdict.report.ok()) check_required(images, options.require, target);
        if (verdict.report.ok()) note_doubts(verdict, target, notes);
    } catch (...) {
        verdict.report.error = current_error();
    }
    LibraryReport& report = verdict.report;
    report.warnings.insert(report.warnings.end(), notes.warnings.begin(), notes.warnings.end());
    if (verdict.from_ptx != 0) report.compiled_by = {"the driver"};
    report.complete = (report.complete && notes.complete) || !report.ok();
    return report;
}

Image extract(const Path& file, const ExtractOptions& options, const ProgressCallback& progress) {
    const std::vector<Image> all = Image::all_from_file(file, options.limits);
    const bool by_name = !options.find.empty() && !options.image;
    const Image image = by_name ? all[image_named_by(all, {&options.find, 1}, options.arch, progress)]
                                : choose_image(all, file.str(), {options.image, options.limits});
    Image chosen = image.format() == Format::fatbin || options.kind != Format::fatbin ? image : bundle({image});
    if (options.kind != Format::fatbin) chosen = image.extract(entry_for(image, options));
    if (!options.find.empty() && find_in({chosen}, options.find).empty()) require_symbol(chosen, options.find);
    return chosen;
}

}  // namespace cuload
