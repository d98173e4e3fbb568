#include "offline/standing.hpp"

#include <algorithm>

#include "image/reach.hpp"
#include "image/select.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

/// Empty if the driver reads this entry of the image.
std::string obstacle_for_driver(const Image& image, const Entry& entry, std::optional<Version> driver) {
    if (!driver) return {};
    if (const std::optional<Version> readable = newest_ptx(*driver); readable && entry.ptx_version > *readable) {
        return ptx_too_new(image.name(), entry.ptx_version, describe_driver(*driver), *readable,
                           "it has no cubin that this driver runs on this GPU")
            .message();
    }
    const auto is_packed = [&](const Entry& each) {
        return each.kind == entry.kind && each.arch.sm() == entry.arch.sm() && each.compression == Compression::zstd;
    };
    if (*driver >= first_driver_with_zstd || std::ranges::none_of(image.entries(), is_packed)) return {};
    return fmt::format("{} is compressed with zstd, which {} cannot undo", image.name(), describe_driver(*driver));
}

/// The CUDA runtime, which registers a fatbin, does not start on a driver of an older major release.
bool is_repairable(const Image& image, const Entry& entry, const Target& target) {
    return entry.kind == Format::ptx && target.driver >= oldest_driver && image.data().in_host_file &&
           (image.data().loose || first_to_read(entry.ptx_version).major == target.driver->major);
}

bool is_for_optix(const KernelInfo& kernel) {
    return starts_with_any(
        kernel.symbol, {"__raygen__", "__miss__", "__closesthit__", "__anyhit__", "__intersection__", "__exception__"});
}

/// The image itself. A device link of PTX alone has no entries, and its code is in the inputs that the file keeps.
std::vector<Image> holders_of_code(const Image& image) {
    if (!image.entries().empty()) return {image};
    std::vector<Image> inputs = image.data().link_inputs ? *image.data().link_inputs : std::vector<Image>{};
    std::erase_if(inputs, [](const Image& each) {
        return !each.data().already_linked || each.entries().empty() || is_device_runtime(each);
    });
    return inputs;
}

void note_symbols(const Image& code, bool with_signatures, Standing& standing) {
    standing.built_by = release_of(code);
    if (code.format() != Format::ptx && code.format() != Format::cubin) {
        standing.counts = true;
        return;
    }
    Symbols symbols = mangled_symbols(code.data());
    // OptiX compiles these itself, and has needs that no image tells.
    if (standing.loose && std::ranges::any_of(symbols.kernels, is_for_optix)) return;
    standing.counts |= !symbols.kernels.empty() || !symbols.variables.empty() || !symbols.functions.empty();
    standing.idle = symbols.variables.empty() && symbols.functions.empty();
    for (KernelInfo& kernel : symbols.kernels) {
        standing.idle &= kernel.params.empty();
        if (with_signatures) {
            std::string& signature = standing.signatures.emplace_back(kernel.symbol);
            for (const Parameter& parameter : kernel.params) signature += fmt::format(" {}", parameter.size);
        }
        standing.kernels.push_back(std::move(kernel.symbol));
    }
}

/// The entry that the driver takes, opened. Empty if it takes none.
std::optional<Image> take_entry(const Image& image, const Target& target, Standing& standing) try {
    if (image.data().address_bits == 64 && best_first(image.entries(), target, Purpose::load).empty())
        return std::nullopt;
    Image code = select_code(image, target, Purpose::load);
    const bool unread = std::ranges::count(code.entries(), Format::unknown, &Entry::kind) != 0;
    const Entry entry = unread ? Entry{} : code.entries().front();
    standing.too_old = obstacle_for_driver(image, entry, target.driver);
    standing.repairable = is_repairable(image, entry, target);
    standing.runs_as = entry.kind;
    standing.is_unpromised = !is_promised(entry.kind, entry.arch, target.arch);
    if (entry.kind == Format::ptx) standing.ptx_bytes = entry.size;
    return unread ? smallest_entry(image) : code;
} catch (const Error& error) {
    if (error.cause() != Cause::driver_too_old) throw;
    standing.too_old = error.message();
    return std::nullopt;
}

}  // namespace

Standing standing_of(const Image& image, const Target& target) {
    Standing standing;
    const std::vector<Image> holders = holders_of_code(image);
    if (image.data().already_linked || holders.empty()) return standing;
    const std::vector<Entry>& entries = holders.front().entries();
    standing.general =
        std::ranges::any_of(entries, [&](const Entry& each) { return each.arch.sm() != entries.front().arch.sm(); });
    standing.oldest_sm = std::ranges::min(entries, {}, [](const Entry& each) { return each.arch.sm(); }).arch.sm();
    standing.loose = image.data().loose;
    standing.awaits_link = image.data().link_input;
    const std::optional<Image> code = take_entry(image, target, standing);
    for (const Image& part : inputs_to_relink(image, target.arch)) {
        const Entry& entry = part.entries()[best_first(part.entries(), target, Purpose::load).front()];
        if (standing.too_old.empty()) {
            standing.too_old = obstacle_for_driver(part, entry, target.driver);
            standing.repairable = is_repairable(part, entry, target);
        }
        // In an archive, the part is counted by itself.
        if (entry.kind == Format::ptx && part.data().already_linked) standing.ptx_bytes += entry.size;
        standing.runs_as = Format::ptx;
        standing.relinked = true;
    }
    for (const Image& each : holders)
        note_symbols(code ? *code : smallest_entry(each), standing.loose || !image.data().in_host_file, standing);
    if (!standing.counts) standing.too_old.clear();
    if (!standing.counts || !standing.too_old.empty()) standing.runs_as.reset();
    return standing;
}

}  // namespace cuload::detail
