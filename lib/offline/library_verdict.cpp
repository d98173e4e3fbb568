#include "offline/library_verdict.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "image/select.hpp"
#include "image/symbols/search.hpp"
#include "jit/plan/plan.hpp"
#include "names/demangle.hpp"
#include "offline/check_options.hpp"
#include "offline/tally.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

/// For each image, its kernels as numbers, which are equal where the names are.
std::vector<std::vector<std::size_t>> numbered_kernels(const std::vector<Standing>& standings, std::size_t& count) {
    std::unordered_map<std::string_view, std::size_t> numbers;
    std::vector<std::vector<std::size_t>> all(standings.size());
    for (std::size_t i = 0; i < standings.size(); ++i) {
        for (const std::string& name : standings[i].kernels)
            all[i].push_back(numbers.try_emplace(name, numbers.size()).first->second);
    }
    count = numbers.size();
    return all;
}

Reach reach_of(const std::vector<Image>& images, const std::vector<Standing>& standings, bool strict) {
    std::size_t count = 0;
    const std::vector<std::vector<std::size_t>> kernels = numbered_kernels(standings, count);
    Reach reach;
    for (const int sm : known_gpus) {
        std::vector<bool> runs(images.size());
        Need all;
        std::vector<bool> is_native(count);
        std::vector<std::pair<std::size_t, Need>> from_ptx;
        for (std::size_t i = 0; i < images.size(); ++i) {
            const std::optional<Need> need =
                standings[i].counts ? need_on(images[i], Arch{sm}, standings[i].built_by) : std::nullopt;
            runs[i] = need.has_value();
            if (need && need->from_ptx) from_ptx.emplace_back(i, *need);
            if (!need || need->from_ptx) continue;
            all.add(*need);
            for (const std::size_t kernel : kernels[i]) is_native[kernel] = true;
        }
        const Tally tally{standings, sm, [&](std::size_t i) -> bool { return runs[i]; }};
        const bool mostly_ptx = 2 * from_ptx.size() > tally.runnable();
        // PTX that adds no kernel is a library's fallback for other GPUs.
        for (const auto& [i, need] : from_ptx) {
            const bool adds = std::ranges::any_of(kernels[i], [&](std::size_t kernel) { return !is_native[kernel]; });
            if (adds || strict || mostly_ptx) all.add({need.driver, mostly_ptx});
        }
        if (tally.is_built_for_it(strict)) reach[sm] = all;
    }
    return reach;
}

/// Leaves out PTX whose kernels are all there as machine code, which is a library's fallback for other GPUs.
void count_ptx(const std::vector<Standing>& standings, FileVerdict& verdict) {
    std::unordered_set<std::string_view> native;
    for (const Standing& each : standings) {
        if (each.runs_as == Format::cubin) native.insert(each.kernels.begin(), each.kernels.end());
    }
    std::size_t relinked = 0;  // each link has counted the inputs of all
    for (const Standing& each : standings) {
        const bool is_fallback =
            !each.kernels.empty() &&
            std::ranges::all_of(each.kernels, [&](const std::string& kernel) { return native.contains(kernel); });
        if (each.runs_as != Format::ptx || is_fallback) continue;
        ++verdict.from_ptx;
        if (each.relinked) relinked = each.ptx_bytes;
        if (!each.relinked) verdict.report.ptx_bytes += each.ptx_bytes;
    }
    verdict.report.ptx_bytes += relinked;
}

std::optional<Digest> kernels_of(const std::vector<Standing>& standings) {
    std::set<std::string_view> signatures;
    for (const Standing& each : standings) signatures.insert(each.signatures.begin(), each.signatures.end());
    Hasher hasher;
    for (const std::string_view signature : signatures) hasher.add(signature);
    return signatures.empty() ? std::nullopt : std::optional{hasher.digest()};
}

std::vector<std::string> missing_kernels(const std::vector<Standing>& standings) {
    std::unordered_set<std::string_view> seen;
    std::vector<std::string> missing;
    for (const bool runs : {true, false}) {
        for (const Standing& standing : standings) {
            if (standing.runs_as.has_value() != runs) continue;
            for (const std::string& symbol : standing.kernels) {
                if (seen.insert(symbol).second && !runs) missing.push_back(source_name(symbol));
            }
        }
    }
    std::ranges::sort(missing);
    return missing;
}

bool loses_kernels_to_driver(const std::vector<Standing>& standings) {
    std::unordered_set<std::string_view> lost;
    for (const Standing& each : standings) {
        if (!each.too_old.empty()) lost.insert(each.kernels.begin(), each.kernels.end());
    }
    for (const Standing& each : standings) {
        for (const std::string& kernel : each.runs_as ? std::span{each.kernels} : std::span<const std::string>{})
            lost.erase(kernel);
    }
    return !lost.empty();
}

/// Empty if a newer driver would change nothing, or would not be enough.
std::optional<std::string> complaint_about_driver(const std::vector<Standing>& standings, Arch gpu, bool strict) {
    const auto wants_driver = [](const Standing& each) { return !each.too_old.empty(); };
    const auto first = std::ranges::find_if(standings, wants_driver);
    const Tally upgraded{standings, gpu.sm(),
                         [&](std::size_t i) { return standings[i].runs_as || wants_driver(standings[i]); }};
    if (first == standings.end() || !upgraded.is_built_for_it(strict)) return std::nullopt;
    return fmt::format("{}\nthe driver is too old for {} of its {}", first->too_old,
                       std::ranges::count_if(standings, wants_driver), counted(upgraded.images(), "image"));
}

std::string complaint_about_gpu(const std::vector<Image>& images, const std::vector<Standing>& standings,
                                const Target& target, const LibraryReport& report) {
    // The members of an archive have names of their own.
    const auto first =
        std::ranges::find_if(standings, [](const Standing& each) { return each.counts && !each.runs_as; });
    const ImageData& image = images[static_cast<std::size_t>(first - standings.begin())].data();
    const std::size_t lacking = report.images - report.runnable;
    std::string text = report.images == 1 ? fmt::format("{}: it has", image.name)
                                          : fmt::format("{}: {} of its {} images {}", image.name, lacking,
                                                        report.images, lacking == 1 ? "has" : "have");
    text += " no code for " + target.describe();
    // The PTX of an a or f target is the one kind that does not carry over to newer GPUs.
    const auto ptx = std::ranges::find_if(image.entries, [&](const Entry& entry) {
        return entry.kind == Format::ptx && entry.arch.variant() != Arch::Variant::plain &&
               entry.arch.sm() < target.arch.sm();
    });
    if (ptx != image.entries.end())
        text += fmt::format(", as PTX for {} {}", ptx->arch.str(), describe_reach(ptx->kind, ptx->arch));
    if (image.link_input || (image.link_inputs && !image.link_inputs->empty()))
        text += ", as not every -rdc object has PTX that suits it";
    if (report.missing_kernels.empty()) return text + (image.link_input ? "" : ", but that loses no kernel");
    return text + fmt::format(", so {} would be missing{}", counted(report.missing_kernels.size(), "kernel"),
                              some_of(report.missing_kernels));
}

}  // namespace

FileVerdict judge_file(const std::vector<Image>& images, const Target& target, const Terms& terms,
                       const ProgressCallback& progress) {
    const bool strict = terms.strict;
    std::vector<Standing> standings(images.size());
    for_each_image(images.size(), progress, [&](std::size_t i) { standings[i] = standing_of(images[i], target); });
    const auto count_of = [&](Format kind) {
        return static_cast<std::size_t>(std::ranges::count(standings, kind, &Standing::runs_as));
    };
    const ImageData& file = images.front().data();
    FileVerdict verdict{.reach = reach_of(images, standings, strict),
                        .as_lto = count_of(Format::lto),
                        .unread = count_of(Format::unknown),
                        .kernels = file.in_host_file ? std::nullopt : kernels_of(standings)};
    const Tally tally{standings, target.arch.sm(), [&](std::size_t i) { return standings[i].runs_as.has_value(); }};
    LibraryReport& report = verdict.report;
    report.images = tally.images();
    report.runnable = tally.runnable();
    count_ptx(standings, verdict);
    verdict.built_by = std::ranges::max_element(standings, {}, &Standing::built_by)->built_by;
    if (terms.driver_only && verdict.as_lto != 0 && verdict.as_lto == report.runnable)
        refuse_for_driver_only(file.name, "has only LTO-IR for this GPU");
    const auto is_doubtful = [&](const Standing& each) {
        return each.runs_as && each.is_unpromised && !(each.loose && verdict.reach.contains(target.arch.sm()));
    };
    if (std::ranges::any_of(standings, is_doubtful)) {
        note_unverified(
            report,
            fmt::format("that {} runs on {}, since NVIDIA promises no Tegra GPU the cubins of another, or the reverse",
                        file.name, target.describe()));
    }
    if (report.runnable == report.images) return verdict;

    const std::optional<std::string> about_driver = complaint_about_driver(standings, target.arch, strict);
    const bool passes = tally.is_built_for_it(strict) && !(about_driver && loses_kernels_to_driver(standings));
    report.missing_kernels = missing_kernels(standings);
    if (!passes) {
        verdict.repairable = about_driver && std::ranges::all_of(standings, [](const Standing& each) {
                                 return each.too_old.empty() || each.repairable;
                             });
        report.error = refusal_of(about_driver ? Cause::driver_too_old : Cause::wrong_architecture,
                                  about_driver ? *about_driver : complaint_about_gpu(images, standings, target, report),
                                  verdict, target, compiler_at_hand(images.front()));
    } else if (about_driver) {
        report.warnings.push_back(replace_all(*about_driver, "\n", "; ") + ", but that loses no kernel");
    } else {
        verdict.serves_other_gpus = true;
    }
    return verdict;
}

std::string some_of(const std::vector<std::string>& kernels) {
    constexpr std::size_t most_listed = 5;
    const std::string text = listed(kernels, most_listed, excerpt);
    return kernels.size() > most_listed ? text + fmt::format("\n  and {} more", kernels.size() - most_listed) : text;
}

Presence presence_of(std::string_view symbol, const std::vector<Image>& images, Arch gpu) {
    const std::vector<Sighting> sightings = find_in(images, symbol);
    const auto runs = [&](const Sighting& sighting) {
        const Image& image = images[sighting.image];
        return !inputs_to_relink(image, gpu).empty() || std::ranges::any_of(sighting.entries, [&](std::size_t index) {
            return runs_on(image.entries()[index].kind, image.entries()[index].arch, gpu);
        });
    };
    if (sightings.empty()) return Presence::absent;
    return std::ranges::any_of(sightings, runs) ? Presence::runs : Presence::elsewhere;
}

Error only_elsewhere(std::string_view name, std::string_view symbol, const Target& target) {
    return {Cause::wrong_architecture,
            fmt::format("{} has {}, but not for {}", name, symbol, target.describe()),
            {.hint = "cuload inspect --find lists the architectures that have it"}};
}

Error refusal_of(Cause cause, std::string_view message, const FileVerdict& verdict, const Target& target,
                 std::optional<Producer> compiler) {
    std::string hint = hint_for_gpu(target.arch, compiler);
    if (cause == Cause::driver_too_old) {
        const auto here = verdict.reach.find(target.arch.sm());
        const bool known = here != verdict.reach.end() && here->second.driver > target.driver;
        hint = hint_for_driver(known ? std::optional{here->second.driver} : std::nullopt,
                               target.driver.value_or(Version{}).str(), target.arch, compiler);
        if (verdict.repairable) hint += "; or on Linux, try cuload exec -- PROGRAM, which repairs PTX that is too new";
    }
    return {cause,
            fmt::format("{}\n{}", message, describe(verdict.reach, verdict.report.partly ? "all of it" : "it")),
            {.hint = hint}};
}

}  // namespace cuload::detail
