#include "offline/library_verdict.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "image/producer.hpp"
#include "image/select.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

void refuse_for_driver(const Image& image, const Image& code, Version driver) {
    constexpr Version first_with_zstd{12, 4};
    const Entry& entry = code.entries().front();
    if (const std::optional<Version> readable = newest_ptx(driver); readable && entry.ptx_version > *readable)
        throw ptx_too_new(image.name(), entry.ptx_version, describe_driver(driver), *readable,
                          "it has no cubin that this driver runs on this GPU");
    const auto is_packed = [&](const Entry& each) {
        return each.kind == entry.kind && each.arch.sm() == entry.arch.sm() && each.compression == Compression::zstd;
    };
    if (driver >= first_with_zstd || std::ranges::none_of(image.entries(), is_packed)) return;
    fail(
        Cause::driver_too_old,
        fmt::format("{} is compressed with zstd, which {} cannot undo", image.name(), describe_driver(driver)),
        fmt::format("upgrade to {} or later, or rebuild with --compress-mode=speed", describe_driver(first_with_zstd)));
}

void note_symbols(const Image& code, Standing& standing) {
    standing.counts = true;
    if (code.format() != Format::ptx && code.format() != Format::cubin) return;
    Symbols symbols = mangled_symbols(code.data());
    standing.counts = !symbols.kernels.empty() || !symbols.variables.empty() || !symbols.functions.empty();
    for (KernelInfo& kernel : symbols.kernels) standing.kernels.push_back(std::move(kernel.symbol));
}

std::set<int> architectures_of(const Image& image) {
    std::set<int> all;
    for (const Entry& entry : image.entries()) all.insert(entry.arch.sm());
    return all;
}

/// NVIDIA's libraries have general code, and beside it much that is made for one GPU each.
bool has_code_of_its_own(const std::vector<Image>& images, const std::vector<Standing>& standings) {
    bool general = false;
    bool special = false;
    for (std::size_t i = 0; i < images.size(); ++i) {
        if (standings[i].counts && standings[i].runs_as)
            (architectures_of(images[i]).size() > 1 ? general : special) = true;
    }
    return general && special;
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

std::string some_of(const std::vector<std::string>& kernels) {
    constexpr std::size_t most_listed = 5;
    const std::string text = listed(kernels, most_listed, excerpt);
    return kernels.size() > most_listed ? text + fmt::format("\n  and {} more", kernels.size() - most_listed) : text;
}

}  // namespace

Standing standing_of(const Image& image, const Target& target) {
    Standing standing;
    if (image.data().already_linked || image.entries().empty()) return standing;
    try {
        const Image code = select_code(image, target, Purpose::load);
        if (target.driver) refuse_for_driver(image, code, *target.driver);
        note_symbols(code, standing);
        if (standing.counts) standing.runs_as = code.entries().front().kind;
    } catch (const Error& error) {
        if (error.cause() != Cause::wrong_architecture && error.cause() != Cause::driver_too_old) throw;
        standing.refusal = error;
        const auto smallest = std::ranges::min_element(
            image.entries(), {}, [](const Entry& each) { return std::pair{each.kind == Format::lto, each.size}; });
        note_symbols(image.extract(static_cast<std::size_t>(smallest - image.entries().begin())), standing);
    }
    return standing;
}

void judge_library(const std::vector<Image>& images, const std::vector<Standing>& standings, const Target& target,
                   bool strict, LibraryReport& report) {
    report.images = static_cast<std::size_t>(std::ranges::count(standings, true, &Standing::counts));
    report.runnable = static_cast<std::size_t>(
        std::ranges::count_if(standings, [](const Standing& each) { return each.runs_as.has_value(); }));
    report.missing_kernels = missing_kernels(standings);
    const std::size_t lacking = report.images - report.runnable;
    if (lacking == 0) return;

    const auto wants_driver = [](const Standing& each) {
        return each.counts && each.refusal && each.refusal->cause() == Cause::driver_too_old;
    };
    if (const auto first = std::ranges::find_if(standings, wants_driver); first != standings.end()) {
        const Error& refusal = first->refusal.value();
        fail(Cause::driver_too_old,
             fmt::format("{}\nthe driver is too old for {} of its {}", refusal.message(),
                         std::ranges::count_if(standings, wants_driver), counted(report.images, "image")),
             refusal.hint());
    }
    std::string message =
        fmt::format("{}: {} of its {} no code for {}, so {} would be missing{}", images.front().name(), lacking,
                    counted(report.images, "image") + (lacking == 1 ? " has" : " have"), target.describe(),
                    counted(report.missing_kernels.size(), "kernel"), some_of(report.missing_kernels));
    if (strict || (lacking >= report.runnable && !has_code_of_its_own(images, standings))) {
        fail(Cause::wrong_architecture, message,
             hint_to_target(images.front().data().producer, target.arch) +
                 "; cuload inspect --summary lists what it was built for");
    }
    report.warnings.push_back(std::move(message));
}

}  // namespace cuload::detail
