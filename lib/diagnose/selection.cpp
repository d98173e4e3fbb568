#include "diagnose/selection.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "diagnose/hints.hpp"
#include "image/fatbin.hpp"
#include "image/releases.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr Version oldest_driver{12, 0};
constexpr Version first_with_zstd{12, 4};

std::string_view label(Format kind) {
    if (kind == Format::ptx) return "PTX";
    return kind == Format::lto ? "LTO" : to_string(kind);
}

/// An architecture that the reader does not know is left for the driver to judge.
bool suits(const Entry& entry, Arch gpu) {
    return entry.kind == Format::unknown || entry.arch.sm() == 0 || runs_on(entry.kind, entry.arch, gpu);
}

/// Higher is better.
auto rank(const Entry& entry, const Target& target, Purpose purpose) {
    int kind = 0;
    if (entry.kind == Format::cubin) kind = 3;
    if (entry.kind == Format::ptx) kind = 2;
    if (entry.kind == Format::lto) kind = purpose == Purpose::link_lto ? 4 : 1;
    const std::optional<Version> readable = target.driver ? newest_ptx(*target.driver) : std::nullopt;
    return std::tuple{kind, !readable || entry.ptx_version <= *readable, entry.arch.sm(), entry.arch.variant()};
}

/// The indices of the entries that suit `target`.
std::vector<std::size_t> best_first(const std::vector<Entry>& entries, const Target& target, Purpose purpose) {
    std::vector<std::size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t i) { return !suits(entries[i], target.arch); });
    std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return rank(entries[i], target, purpose); });
    return order;
}

/// Why an entry of the right architecture is beyond the driver.
struct Obstacle {
    Version needed;
    std::string why;
    std::string alternative;
};

std::optional<Obstacle> obstacle(const Entry& entry, const ImageContent& code, Version driver) {
    if (code.toolkit && code.toolkit->major > driver.major) {
        return Obstacle{{code.toolkit->major, 0},
                        fmt::format("was built by CUDA {}", code.toolkit->str()),
                        fmt::format("rebuild with a CUDA {}.x toolkit", driver.major)};
    }
    if (entry.compression == Compression::zstd && entry.kind != Format::lto && driver < first_with_zstd) {
        return Obstacle{first_with_zstd, "is compressed with zstd", "rebuild with nvcc --compress-mode=speed, or none"};
    }
    return std::nullopt;
}

std::string row(const Entry& entry, std::string_view reason) {
    return fmt::format("\n  {:<5} {:<8} {}", label(entry.kind), entry.arch.str(), reason);
}

[[noreturn]] void refuse_architecture(const Image& image, const Target& target) {
    constexpr std::size_t most_listed = 40;
    std::string message = fmt::format("{}: no code in it runs on {}", image.name(), target.describe());
    for (const Entry& entry : std::span{image.entries()}.first(std::min(image.entries().size(), most_listed))) {
        message += row(entry, describe_reach(entry.kind, entry.arch));
    }
    if (image.entries().empty()) message += "\n  the fatbin has no entries at all";
    const Producer producer = image.data().producer;
    std::string hint = hint_to_target(producer, target.arch);
    if (producer == Producer::nvcc) hint += fmt::format(", or add PTX for compute_{} or older", target.arch.sm());
    fail(Cause::wrong_architecture, message, hint);
}

void refuse_32_bits(const Image& code) {
    if (code.data().address_bits == 64) return;
    fail(Cause::wrong_architecture,
         fmt::format("{} is 32-bit code (.address_size 32), and the driver runs only 64-bit code", code.name()),
         hint_for_64_bits(code.data().producer));
}

Image open_entry(const Image& image, std::size_t index) {
    if (image.format() != Format::fatbin) return image;
    ImageContent code = extract_entry(image.data(), index);
    const std::vector<Entry>& entries = image.entries();
    for (std::size_t i = 0; i < entries.size() && code.format == Format::cubin; ++i) {
        if (entries[i].kind != Format::ptx) continue;
        if (!code.typed_twin || entries[i].arch == entries[index].arch) code.typed_twin.emplace(image, i);
    }
    return make_image(std::move(code));
}

}  // namespace

void check_target(const Target& target, std::string_view image_name) {
    if (!target.driver) return;
    const Release* const first = first_release_with(Arch{target.arch.sm()});
    const Version needed = std::max(oldest_driver, first == nullptr ? oldest_driver : first->cuda);
    if (*target.driver >= needed) return;
    fail(Cause::driver_too_old,
         fmt::format("{}: {} is too old for {}, which needs {} or later", image_name, describe_driver(*target.driver),
                     needed == oldest_driver ? "cuload" : target.describe(), describe_driver(needed)),
         fmt::format("upgrade to {} or later", describe_driver(needed)));
}

Image select_code(const Image& image, const Target& target, Purpose purpose) {
    const std::vector<Entry>& entries = image.entries();
    if (image.format() == Format::ptx) refuse_32_bits(image);

    const std::vector<std::size_t> order = best_first(entries, target, purpose);
    if (order.empty()) refuse_architecture(image, target);

    std::optional<Image> finished;
    std::optional<Obstacle> least;
    std::string rows;
    for (const std::size_t index : order) {
        const Image code = open_entry(image, index);
        refuse_32_bits(code);
        if (const auto found = target.driver ? obstacle(entries[index], code.data(), *target.driver) : std::nullopt) {
            rows += row(entries[index], fmt::format("{}, which needs {}", found->why, describe_driver(found->needed)));
            if (!least || found->needed < least->needed) least = found;
        } else if (purpose == Purpose::load || code.format() != Format::cubin || code.data().relocatable) {
            return code;
        } else if (!finished) {
            finished = code;  // of no use to a linker, which will say so unless something better follows
        }
    }
    if (finished) return *finished;
    fail(Cause::driver_too_old,
         fmt::format("{}: {} is too old for it{}", image.name(), describe_driver(target.driver.value()), rows),
         fmt::format("upgrade to {} or later, or {}", describe_driver(least.value().needed), least->alternative));
}

std::optional<Image> select_ptx(const Image& image, const Target& target) {
    for (const std::size_t index : best_first(image.entries(), target, Purpose::link)) {
        if (image.entries()[index].kind == Format::ptx) return open_entry(image, index);
    }
    return std::nullopt;
}

Arch link_arch(std::span<const Image> codes, Arch gpu) {
    const auto fits = [](const Image& code, Arch output) {
        const Entry& entry = code.entries().front();
        return entry.kind == Format::cubin && entry.arch.sm() != 0 ? links_into(entry.arch, output)
                                                                   : suits(entry, output);
    };
    const auto misfit = std::ranges::find_if(codes, [&](const Image& code) { return !fits(code, gpu); });
    const Arch output = misfit == codes.end() ? gpu : misfit->entries().front().arch;

    Arch::Variant variant = output.variant();
    for (const Image& code : codes) {
        const Arch arch = code.entries().front().arch;
        variant = std::max(variant, arch.variant());
        if (fits(code, output)) continue;
        fail(Cause::wrong_architecture,
             fmt::format("{} is for {} and {} for {}, which cannot be linked together", misfit->name(), output.str(),
                         code.name(), arch.str()),
             hint_to_target(misfit->data().producer, gpu));
    }
    return Arch{output.sm(), variant};
}

void refuse_repairs(const Image& image) {
    if (image.data().repairs.empty()) return;
    fail(Cause::invalid_ptx,
         fmt::format("{} has {}, which the driver refuses, and strict mode makes no repairs", image.name(),
                     join(image.data().repairs, " and ")),
         "save it as plain ASCII with no byte order mark, or turn strict off");
}

Error ptx_too_new(const Image& ptx, std::string_view reader, Version readable, std::string_view why,
                  ErrorDetails details) {
    const Version version = ptx.data().written_as.value_or(ptx.entries().front().ptx_version);
    const Release* const needed = first_release_with_ptx(version);
    const Release* const suitable = first_release_with_ptx(readable);
    details.hint = needed == nullptr ? "upgrade to the driver of the toolkit that wrote it"
                                     : fmt::format("upgrade to {} or later", describe_driver(needed->cuda));
    if (suitable != nullptr) details.hint += fmt::format(", or rebuild with CUDA {} or older", suitable->cuda.str());
    return {Cause::driver_too_old,
            fmt::format("{} is PTX {}, but {} reads only up to PTX {}, and {}", ptx.name(), version.str(), reader,
                        readable.str(), why),
            details};
}

}  // namespace cuload::detail
