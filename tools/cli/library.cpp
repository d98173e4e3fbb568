// What the tool does with a file that has many images.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "output.hpp"

namespace cli {
namespace {

using cuload::Format;
using cuload::Image;

void summarise(const std::string& file, const std::vector<Image>& images, Style style) {
    std::size_t stored = 0;
    for (const Image& image : images) stored += image.bytes().size();
    Json listed = Json::array();
    std::vector<std::vector<std::string>> rows;
    for (const auto& [kind, arch, entries, bytes] : cuload::summarise(images)) {
        listed.push_back({{"kind", to_string(kind)}, {"arch", arch.str()}, {"entries", entries}, {"size", bytes}});
        rows.push_back(
            {std::string{to_string(kind)}, arch.str(), fmt::format("{:>5} of them", entries), describe_size(bytes)});
    }
    if (style == Style::json)
        return print_json({{"name", file}, {"images", images.size()}, {"size", stored}, {"architectures", listed}});
    fmt::print("{}: {} image{}, {} as stored\nentries\n", file, images.size(), images.size() == 1 ? "" : "s",
               describe_size(stored));
    print_table(rows);
}

void find(const InspectFlags& flags, const std::vector<Image>& images, Style style) {
    const std::vector<cuload::Sighting> sightings = cuload::find_in(images, flags.find, progress_on_terminal());
    // This throws, with the nearest names.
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

void extract(const ExtractFlags& flags, Style style) {
    const Inputs& inputs = flags.inputs;
    cuload::ExtractOptions options{inputs.load.image, flags.find, inputs.each_arch().front(), {}, inputs.load.limits};
    if (!inputs.archs.empty() && inputs.archs.front().is_virtual) options.kind = Format::ptx;
    for (const Format kind : {Format::ptx, Format::cubin, Format::fatbin}) {
        if (flags.output.ends_with(fmt::format(".{}", to_string(kind)))) options.kind = kind;
    }
    const Image entry = cuload::extract(inputs.files.front(), options, progress_on_terminal());
    write_file(flags.output, {reinterpret_cast<const char*>(entry.bytes().data()), entry.bytes().size()}, inputs.files);
    print_written(flags.output, entry, style);
}

}  // namespace cli
