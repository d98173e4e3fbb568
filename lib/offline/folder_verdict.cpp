#include "offline/folder_verdict.hpp"

#include <algorithm>

#include "offline/check_options.hpp"
#include "offline/folder.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t most_files_listed = 12;

struct Judged : FileVerdict {
    std::string name;
    /// The other builds of its code, none of which fits better.
    std::vector<std::string> others{};

    bool is_refused_for(Cause cause) const { return report.error && report.error->cause() == cause; }
    bool is_unreadable() const {
        return report.error && !is_refused_for(Cause::wrong_architecture) && !is_refused_for(Cause::driver_too_old);
    }
};

std::string first_line(std::string_view text) { return std::string{text.substr(0, text.find('\n'))}; }

/// A program such as Cycles ships a file for each GPU, and picks one. Such a group is judged by its best file.
void keep_best_builds(std::vector<Judged>& files, bool strict) {
    const auto merit = [](const Judged& file) {
        return std::tuple{file.report.ok(), file.is_refused_for(Cause::driver_too_old), file.from_ptx == 0};
    };
    std::vector<Judged> kept;
    std::map<std::string, std::size_t> places;
    for (Judged& file : files) {
        const std::size_t place =
            file.kernels && !strict ? places.try_emplace(file.kernels->hex(), kept.size()).first->second : kept.size();
        if (place == kept.size()) {
            kept.push_back(std::move(file));
            continue;
        }
        Judged& best = kept[place];
        if (merit(file) > merit(best)) std::swap(file, best);
        for (const auto& [sm, need] : file.reach) {
            Need& known = best.reach.try_emplace(sm, need).first->second;
            if (std::pair{need.from_ptx, need.driver} < std::pair{known.from_ptx, known.driver}) known = need;
        }
        best.others.push_back(file.name);
        best.others.insert(best.others.end(), file.others.begin(), file.others.end());
    }
    files = std::move(kept);
}

/// Where every file runs.
Reach common_reach(const std::vector<Judged>& files) {
    Reach common;
    for (const int sm : known_gpus) {
        if (!std::ranges::all_of(files, [&](const Judged& file) { return file.reach.contains(sm); })) continue;
        for (const Judged& file : files) common[sm].add(file.reach.at(sm));
    }
    return common;
}

Error refusal_for(const std::string& folder, const std::vector<Judged>& files, const LibraryReport& sum,
                  const Target& target) {
    std::vector<const Judged*> refused;
    for (const Judged& file : files) {
        if (file.report.error) refused.push_back(&file);
    }
    // A sound copy comes before another build, and another build before a newer driver, which would not be enough.
    std::ranges::sort(refused, {}, [](const Judged* file) {
        return std::tuple{!file->is_unreadable(), file->is_refused_for(Cause::driver_too_old), file};
    });
    const Judged& worst = *refused.front();
    const Error& error = worst.report.error.value();
    const std::string which =
        sum.files == 1 ? "its one file" : fmt::format("{} of its {} files", sum.files_at_fault.size(), sum.files);
    std::string message = fmt::format("{}: {} with device code cannot {}", folder, which,
                                      worst.is_unreadable() ? "be used" : "run on " + target.describe());
    message += listed(refused, most_files_listed, [](const Judged* file) {
        return first_line(file->report.error.value().message()) +
               (file->others.empty() ? ""
                                     : fmt::format(", as in {} of it", counted(file->others.size(), "other build")));
    });
    if (refused.size() > most_files_listed)
        message += fmt::format("\n  and {} more", refused.size() - most_files_listed);
    if (worst.is_unreadable() || worst.report.images == 0) return {error.cause(), message, {.hint = error.hint()}};
    return refusal_of(error.cause(), message, common_reach(files), target, std::nullopt);
}

FileVerdict add_up(const std::vector<Judged>& files) {
    FileVerdict all;
    LibraryReport& sum = all.report;
    for (const Judged& file : files) {
        const LibraryReport& report = file.report;
        sum.files += 1 + file.others.size();
        sum.complete &= report.complete;
        all.as_lto += file.as_lto;
        sum.images += report.images;
        sum.runnable += report.runnable;
        sum.ptx_bytes += report.ptx_bytes;
        all.from_ptx += file.from_ptx;
        all.unread += file.unread;
        sum.missing_kernels.insert(sum.missing_kernels.end(), report.missing_kernels.begin(),
                                   report.missing_kernels.end());
        for (const std::string& warning : report.warnings) sum.warnings.push_back(first_line(warning));
        if (report.error) sum.files_at_fault.push_back(file.name);
        if (report.error) sum.files_at_fault.insert(sum.files_at_fault.end(), file.others.begin(), file.others.end());
        if (report.ok() && !file.others.empty()) {
            sum.warnings.push_back(
                fmt::format("{} is taken in place of {} with the same kernels, as one of several builds", file.name,
                            counted(file.others.size(), "other file")));
        }
    }
    std::ranges::sort(sum.missing_kernels);
    sum.missing_kernels.erase(std::ranges::unique(sum.missing_kernels).begin(), sum.missing_kernels.end());
    return all;
}

}  // namespace

FileVerdict judge_folder(const Path& folder, const Target& target, const LoadOptions& options, const Terms& terms,
                         const ProgressCallback& progress) {
    const std::string name = name_of_folder(folder);
    if (options.image)
        fail(Cause::invalid_argument, fmt::format("{} has many files, so no image can be chosen by its number", name),
             "name one file");
    std::vector<Judged> files;
    std::map<std::string, Presence> required;
    const std::vector<std::string> archives = for_each_file_in(folder, options.limits, progress, [&](FolderFile& file) {
        Judged judged;
        judged.name = file.name;
        judged.report.error = file.error;
        try {
            if (!file.error) static_cast<FileVerdict&>(judged) = judge_file(file.images, target, terms, file.progress);
            for (const std::string& symbol : terms.require) {
                if (required[symbol] != Presence::runs)
                    required[symbol] = std::max(required[symbol], presence_of(symbol, file.images, target.arch));
            }
        } catch (const Error& error) {
            judged.report.error = error;
        }
        if (judged.report.error || judged.report.images != 0) files.push_back(std::move(judged));
    });
    if (files.empty()) refuse_empty_folder(folder, archives);

    keep_best_builds(files, options.strict);
    FileVerdict all = add_up(files);
    LibraryReport& report = all.report;
    if (!archives.empty()) {
        note_unverified(report,
                        fmt::format("archives and broken links in it, which are not opened: {}{}", archives.front(),
                                    archives.size() == 1 ? "" : fmt::format(" and {} more", archives.size() - 1)));
    }
    if (!report.files_at_fault.empty()) report.error = refusal_for(name, files, report, target);
    for (const auto& [symbol, presence] : required) {
        if (report.error || presence == Presence::runs) continue;
        report.error = presence == Presence::elsewhere
                           ? only_elsewhere(name, symbol, target)
                           : Error{Cause::not_found,
                                   fmt::format("no file in {} has a symbol called '{}'", name, excerpt(symbol)),
                                   {.hint = "cuload inspect --find, given one file, suggests the nearest names"}};
    }
    return all;
}

}  // namespace cuload::detail
