// What the tool does with a file that has many images, or with a package of such files.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "output.hpp"
#include "package.hpp"
#include "spelling.hpp"

namespace cli {
namespace {

using cuload::Format;
using cuload::Image;

Json to_json(const std::vector<cuload::ArchSummary>& architectures) {
    Json listed = Json::array();
    for (const auto& [kind, arch, entries, bytes] : architectures)
        listed.push_back({{"kind", to_string(kind)}, {"arch", arch.str()}, {"entries", entries}, {"size", bytes}});
    return listed;
}

Json to_json(const cuload::FileSummary& file) {
    return {{"name", file.name},
            {"images", file.images},
            {"size", file.bytes},
            {"architectures", to_json(file.architectures)}};
}

void print_summary(const cuload::FileSummary& file) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(file.architectures.size());
    for (const auto& [kind, arch, entries, bytes] : file.architectures)
        rows.push_back(
            {std::string{to_string(kind)}, arch.str(), fmt::format("{:>5} of them", entries), describe_size(bytes)});
    fmt::print("{}: {} image{}, {} as stored\nentries\n", file.name, file.images, file.images == 1 ? "" : "s",
               describe_size(file.bytes));
    print_table(rows);
}

void summarise(const std::string& name, const std::vector<Image>& images, Style style) {
    cuload::FileSummary file{name, images.size(), 0, cuload::summarise(images)};
    for (const Image& image : images) file.bytes += image.bytes().size();
    if (style == Style::json) return print_json(to_json(file));
    print_summary(file);
}

/// Adds one file to the summary of all.
void add_to(cuload::FileSummary& all, const cuload::FileSummary& file) {
    const auto key = [](const cuload::ArchSummary& each) {
        return std::tuple{each.kind, each.arch.sm(), each.arch.variant()};
    };
    all.images += file.images;
    all.bytes += file.bytes;
    for (const cuload::ArchSummary& more : file.architectures) {
        auto at = std::ranges::lower_bound(all.architectures, key(more), {}, key);
        if (at == all.architectures.end() || key(*at) != key(more))
            at = all.architectures.insert(at, {more.kind, more.arch});
        at->entries += more.entries;
        at->bytes += more.bytes;
    }
}

/// "cubin sm_80 sm_90, ptx sm_90".
std::string architectures_of(const cuload::FileSummary& file) {
    std::vector<std::string> kinds;
    for (const cuload::ArchSummary& each : file.architectures) {
        if (kinds.empty() || !kinds.back().starts_with(to_string(each.kind))) kinds.emplace_back(to_string(each.kind));
        kinds.back() += ' ' + each.arch.str();
    }
    return comma_list(kinds);
}

void find(const InspectFlags& flags, const std::vector<Image>& images, Style style) {
    const std::vector<cuload::Sighting> sightings = cuload::find_in(images, flags.find, progress_on_terminal());
    // This throws, with the nearest names.
    if (sightings.empty() && cuload::is_source_file(flags.inputs.files.front()))
        cuload::require_symbol(images.front(), flags.find);
    if (sightings.empty())
        cuload::extract(flags.inputs.files.front(),
                        {flags.inputs.load.image, flags.find, {}, Format::fatbin, flags.inputs.load.limits});
    Json listed = Json::array();
    for (const auto& [symbol, index, entries] : sightings) {
        const std::size_t number = flags.inputs.load.image.value_or(index);
        Json held = Json::array();
        std::vector<std::string> labels;
        for (const std::size_t i : entries) {
            const cuload::Entry& entry = images[index].entries()[i];
            held.push_back({{"entry", i}, {"kind", to_string(entry.kind)}, {"arch", entry.arch.str()}});
            labels.push_back(fmt::format("{} {}", to_string(entry.kind), entry.arch.str()));
        }
        listed.push_back({{"name", symbol.name}, {"symbol", symbol.symbol}, {"image", number}, {"entries", held}});
        if (style == Style::text) fmt::print("{}\n  image {}: {}\n", symbol.name, number, comma_list(labels));
    }
    if (style == Style::json) print_json({{"ok", true}, {"found", listed}});
}

}  // namespace

void survey(const InspectFlags& flags, const std::vector<Image>& images, Style style) {
    if (flags.summary) return summarise(flags.inputs.files.front(), images, style);
    find(flags, images, style);
}

void survey_package(const InspectFlags& flags, Style style) {
    const std::string& given = flags.inputs.files.front();
    if (!flags.find.empty() || flags.inputs.load.image) {
        throw cuload::Error{cuload::Cause::invalid_argument,
                            fmt::format("{} has many files, and --find and --image take one", given),
                            {.hint = "--summary lists those that have device code"}};
    }
    const Package package{given, flags.inputs.load.limits};
    cuload::FileSummary all{given};
    Json files = Json::array();
    std::vector<std::vector<std::string>> rows;
    std::vector<std::string> warnings;
    for (const cuload::FileSummary& file : cuload::summarise_folder(package.path(), flags.inputs.load.limits,
                                                                    progress_on_terminal(Counting::read_bytes))) {
        if (file.error) {
            warnings.push_back(file.error->message());
            continue;
        }
        add_to(all, file);
        files.push_back(to_json(file));
        rows.push_back({file.name, describe_size(file.bytes), architectures_of(file)});
    }
    Json object = to_json(all);
    object.update({{"files", files}, {"warnings", warnings}});
    if (style == Style::json) return print_json(object);
    print_summary(all);
    fmt::print("files\n");
    print_table(rows);
    print_warnings(warnings);
}

void extract(const ExtractFlags& flags, Style style) {
    const Inputs& inputs = flags.inputs;
    cuload::ExtractOptions options{inputs.load.image, flags.find, inputs.only_arch(), {}, inputs.load.limits};
    if (!inputs.archs.empty() && inputs.archs.front().is_virtual) options.kind = Format::ptx;
    if (const std::optional<Format> kind = format_for_output(flags.output)) options.kind = kind;
    const Image entry = cuload::extract(inputs.files.front(), options, progress_on_terminal());
    write_file(flags.output, {reinterpret_cast<const char*>(entry.bytes().data()), entry.bytes().size()}, inputs.files);
    print_written(flags.output, entry, style);
}

}  // namespace cli
