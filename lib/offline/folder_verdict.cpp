#include "offline/folder_verdict.hpp"

#include <algorithm>

#include "offline/check_options.hpp"
#include "offline/folder.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t most_files_listed = 12;

struct Judged : FileVerdict {
    std::string name;
    std::size_t bytes = 0;
    /// The other builds of its code, none of which fits better.
    std::vector<std::string> others{};
    /// The same for each build of its code. Empty if it can have no other.
    std::string family{};

    bool is_refused_for(Cause cause) const { return report.error && report.error->cause() == cause; }
    bool is_unreadable() const {
        return report.error && !is_refused_for(Cause::wrong_architecture) && !is_refused_for(Cause::driver_too_old);
    }
};

std::string first_line(std::string_view text) { return std::string{text.substr(0, text.find('\n'))}; }

/// The path without the numbers that tell one build from another, as in lib_cuda128.so, cuda_v13/libcublas.so.13 or
/// sm90/ops.so. Empty if it names no release of CUDA and no GPU.
std::string without_build_numbers(std::string_view path) {
    std::string plain;
    bool names_build = false;
    for (std::size_t at = 0; at < path.size();) {
        const std::size_t end =
            is_digit(path[at]) ? std::min(path.find_first_not_of("0123456789._", at), path.size()) : at;
        std::string_view word = plain;
        for (const char joint : {'v', '_', '-'}) word.remove_suffix(word.ends_with(joint) ? 1 : 0);
        const bool is_build = end >= at + 2 && (word.ends_with("cuda") || word.ends_with("cu") || word.ends_with("sm"));
        const bool is_soname = end != at && names_build && (plain.ends_with(".so.") || path.substr(end) == "dll");
        names_build |= is_build;
        plain += is_build || is_soname ? '#' : path[at];
        at = is_build || is_soname ? end : at + 1;
    }
    return names_build ? plain : std::string{};
}

/// Cycles ships a file for each GPU, and bitsandbytes a library for each release of CUDA. Each picks one as it starts,
/// so such a group is judged by its best file.
void keep_best_builds(std::vector<Judged>& files, const Target& target, bool strict) {
    const auto merit = [&](const Judged& file) {
        return std::tuple{file.report.ok(), file.is_refused_for(Cause::driver_too_old), file.from_ptx == 0,
                          file.built_by <= target.driver};
    };
    std::vector<Judged> kept;
    std::map<std::string, std::size_t> places;
    for (Judged& file : files) {
        const std::size_t place =
            file.family.empty() || strict ? kept.size() : places.try_emplace(file.family, kept.size()).first->second;
        if (place == kept.size()) {
            kept.push_back(std::move(file));
            continue;
        }
        Judged& best = kept[place];
        if (merit(file) >= merit(best)) std::swap(file, best);
        for (const auto& [sm, need] : file.reach) {
            Need& known = best.reach.try_emplace(sm, need).first->second;
            if (std::pair{need.from_ptx, need.driver} < std::pair{known.from_ptx, known.driver}) known = need;
        }
        best.others.push_back(file.name);
        best.others.insert(best.others.end(), file.others.begin(), file.others.end());
    }
    files = std::move(kept);
}

Judged judge_member(const FolderFile& file, const Target& target, const Terms& terms) {
    Judged judged{judge_file(file.images, target, terms, file.progress), file.name};
    for (const Image& image : file.images) judged.bytes += image.bytes().size();
    if (judged.kernels) judged.family = judged.kernels->hex();
    if (file.images.front().data().in_host_file) judged.family = without_build_numbers(lower_case(file.name));
    return judged;
}

/// Where every file runs. It does so from PTX if most of the code does.
Reach common_reach(const std::vector<Judged>& files) {
    Reach common;
    for (const int sm : known_gpus) {
        if (!std::ranges::all_of(files, [&](const Judged& file) { return file.reach.contains(sm); })) continue;
        std::size_t native = 0;
        std::size_t ptx = 0;
        for (const Judged& file : files) {
            common[sm].add(file.reach.at(sm));
            (file.reach.at(sm).from_ptx ? ptx : native) += file.bytes;
        }
        common[sm].from_ptx = ptx > native;
    }
    return common;
}

/// A package can compile nothing for this machine if none of its copies of NVRTC suits the GPU and the driver.
std::optional<Judged> unfit_compiler(const std::vector<BundledCompiler>& compilers, const Target& target) {
    if (compilers.empty()) return std::nullopt;
    const auto& [name, major] = *std::ranges::min_element(compilers, {}, &BundledCompiler::major);
    const int oldest_sm = major < 12 ? 35 : abilities_of({major, 0}).oldest_sm;  // that table starts at CUDA 12
    Judged file;
    file.name = name;
    for (const int sm : known_gpus) {
        if (sm >= oldest_sm) file.reach[sm] = {.driver = {major, 0}};
    }
    if (target.arch.sm() < oldest_sm) {
        file.report.error =
            Error{Cause::wrong_architecture,
                  fmt::format("{} is NVRTC {}, which compiles nothing for {}", name, major, target.describe())};
    } else if (target.driver && target.driver->major < major) {
        file.report.error =
            Error{Cause::driver_too_old, fmt::format("{} is NVRTC {}, and what it compiles needs {} or later", name,
                                                     major, describe_driver({major, 0}))};
    }
    return file.report.ok() ? std::nullopt : std::optional{file};
}

/// "a.so, b.so and 3 more", with those first that have the most code.
std::string some_names(const std::vector<Judged>& files, const auto& is_meant) {
    constexpr std::size_t most = 3;
    std::vector<const Judged*> meant;
    for (const Judged& file : files) {
        if (is_meant(file)) meant.push_back(&file);
    }
    std::ranges::sort(meant, {}, [](const Judged* file) { return std::pair{~file->bytes, file}; });
    std::vector<std::string> names;
    for (const Judged* const file : std::span{meant}.first(std::min(most, meant.size()))) names.push_back(file->name);
    return join(names, ", ") + (meant.size() > most ? fmt::format(" and {} more", meant.size() - most) : "");
}

Error refusal_for(const std::string& folder, const std::vector<Judged>& files, const FileVerdict& all,
                  const Target& target) {
    const LibraryReport& sum = all.report;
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
    if (sum.partly) {
        message = fmt::format("runs on {}: {}; does not run: {}\n{}", target.describe(),
                              some_names(files, [](const Judged& file) { return file.report.ok(); }),
                              some_names(files, [](const Judged& file) { return !file.report.ok(); }), message);
    }
    if (worst.is_unreadable() || (worst.report.images == 0 && worst.reach.empty()))
        return {error.cause(), message, {.hint = error.hint()}};
    return refusal_of(error.cause(), message, all, target, std::nullopt);
}

FileVerdict add_up(const std::vector<Judged>& files) {
    FileVerdict all{.reach = common_reach(files), .repairable = true};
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
        if (report.error) std::ranges::copy(report.missing_kernels, std::back_inserter(sum.missing_kernels));
        for (const std::string& warning : report.warnings) sum.warnings.push_back(first_line(warning));
        all.serves_other_gpus |= file.serves_other_gpus;
        all.repairable &= report.ok() || file.repairable;
        (report.error ? sum.files_at_fault : sum.files_that_run).push_back(file.name);
        if (report.error) sum.files_at_fault.insert(sum.files_at_fault.end(), file.others.begin(), file.others.end());
        if (report.ok() && !file.others.empty()) {
            sum.warnings.push_back(
                fmt::format("{} is taken in place of {}", file.name, counted(file.others.size(), "other build")));
        }
    }
    if (all.serves_other_gpus) {
        sum.warnings.push_back("there is also code that is only for other GPUs, which --strict lists, in " +
                               some_names(files, std::mem_fn(&Judged::serves_other_gpus)));
    }
    sum.partly = !sum.files_at_fault.empty() && !sum.files_that_run.empty() &&
                 std::ranges::none_of(files, &Judged::is_unreadable);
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
    std::vector<Judged> link_inputs;
    const auto [archives, compilers] = for_each_file_in(folder, options.limits, progress, [&](FolderFile& file) {
        Judged judged;
        judged.report.error = file.error;
        try {
            if (!file.error) judged = judge_member(file, target, terms);
            for (const std::string& symbol : terms.require) {
                if (required[symbol] != Presence::runs)
                    required[symbol] = std::max(required[symbol], presence_of(symbol, file.images, target.arch));
            }
        } catch (const Error& error) {
            judged.report.error = error;
        }
        judged.name = file.name;
        // Nothing loads LTO-IR as it is, so it is there for whoever links code of their own, as NCCL's is.
        if (!terms.strict && judged.is_refused_for(Cause::wrong_architecture) && !file.error &&
            file.images.front().format() == Format::lto)
            return link_inputs.push_back(std::move(judged));
        if (judged.report.error || judged.report.images != 0) files.push_back(std::move(judged));
    });
    if (files.empty()) files.swap(link_inputs);
    if (std::optional<Judged> compiler = unfit_compiler(compilers, target)) files.push_back(*std::move(compiler));
    if (files.empty()) refuse_empty_folder(folder, archives);

    keep_best_builds(files, target, options.strict);
    FileVerdict all = add_up(files);
    LibraryReport& report = all.report;
    for (const Judged& file : link_inputs)
        report.warnings.push_back(
            fmt::format("{} is LTO-IR for other GPUs, which matters only if you link it", file.name));
    if (!archives.empty()) {
        note_unverified(report,
                        fmt::format("archives and broken links in it, which are not opened: {}{}", archives.front(),
                                    archives.size() == 1 ? "" : fmt::format(" and {} more", archives.size() - 1)));
    }
    if (!report.files_at_fault.empty()) report.error = refusal_for(name, files, all, target);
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
