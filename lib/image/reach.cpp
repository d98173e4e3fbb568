#include "image/reach.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "image/producer.hpp"
#include "image/select.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

/// Those that take PTX, or those that do not.
std::string describe_part(const Reach& reach, bool from_ptx) {
    const auto is_in = [&](int sm) { return reach.contains(sm) && reach.at(sm).from_ptx == from_ptx; };
    std::vector<std::string> gpus;
    Need all;
    for (const auto& [sm, need] : reach) {
        if (need.from_ptx == from_ptx) all.add(need);
    }
    for (const int& sm : known_gpus) {
        if (!is_in(sm) || (from_ptx && is_tegra(Arch{sm}))) continue;
        const bool and_later = from_ptx && &sm + 1 != std::end(known_gpus) &&
                               std::all_of(&sm, std::end(known_gpus),
                                           [&](int later) { return reach.contains(later) || is_tegra(Arch{later}); });
        gpus.push_back(Arch{sm}.str() + (and_later ? " and later" : ""));
        if (const Release* const first = first_release_with(Arch{sm});
            sm >= 80 && first != nullptr && first->cuda > all.driver && !and_later)
            gpus.back() += fmt::format(" (from driver {})", first->branch);
        if (and_later) break;
    }
    if (gpus.empty()) return {};
    return fmt::format("{}on {}{}", from_ptx ? "from PTX " : "", join(gpus, ", "),
                       all.driver == Version{} ? "" : fmt::format(", with {} or later", describe_driver(all.driver)));
}

}  // namespace

void Need::add(const Need& other) {
    driver = std::max(driver, other.driver);
    from_ptx |= other.from_ptx;
}

Image smallest_entry(const Image& image) {
    const auto smallest = std::ranges::min_element(image.entries(), {}, [](const Entry& each) {
        return std::pair{each.kind != Format::ptx && each.kind != Format::cubin, each.size};
    });
    return image.extract(static_cast<std::size_t>(smallest - image.entries().begin()));
}

bool is_device_runtime(const Image& image) {
    const auto is_its_own = [](const Symbol& each) { return each.symbol.starts_with("__cudaCDP"); };
    return !image.entries().empty() &&
           std::ranges::any_of(mangled_symbols(smallest_entry(image).data()).functions, is_its_own);
}

Version first_to_read(Version ptx) {
    const Release* const release = first_release_with_ptx(ptx);
    return release != nullptr ? release->cuda : release_of_driver({INT_MAX, 0}).value();
}

Version release_of(const Image& code) {
    if (code.format() == Format::ptx) return first_to_read(code.entries().front().ptx_version);
    return code.data().toolkit.value_or(Version{});
}

std::optional<Need> need_on(const Image& image, Arch gpu, Version built_by) {
    if (const std::span<const Image> parts = inputs_to_relink(image, gpu); !parts.empty()) {
        Need all;
        for (const Image& part : parts) all.add(need_on(part, gpu, built_by).value_or(Need{}));
        return all;
    }
    for (const std::size_t index : best_first(image.entries(), {gpu}, Purpose::load)) {
        const Entry& entry = image.entries()[index];
        if (entry.kind == Format::unknown || !is_promised(entry.kind, entry.arch, gpu)) continue;
        const bool ptx = entry.kind == Format::ptx;
        Need need{ptx ? first_to_read(entry.ptx_version) : Version{built_by.major, 0}, ptx};
        if (entry.compression == Compression::zstd) need.add({first_driver_with_zstd});
        return need;
    }
    return std::nullopt;
}

Reach reach_of(const Image& image) {
    Reach reach;
    if (image.entries().empty()) return reach;
    const Version built_by = release_of(smallest_entry(image));
    for (const int sm : known_gpus) {
        if (const std::optional<Need> need = need_on(image, Arch{sm}, built_by)) reach[sm] = *need;
    }
    return reach;
}

std::string describe(const Reach& reach, std::string_view subject) {
    std::vector<std::string> parts{describe_part(reach, false), describe_part(reach, true)};
    std::erase(parts, "");
    return parts.empty() ? "there is no GPU that cuload knows on which all of it runs"
                         : fmt::format("{} runs {}", subject, join(parts, "; and "));
}

std::string hint_for_gpu(Arch gpu, std::optional<Producer> compiler) {
    const Release* const first = first_release_with(Arch{gpu.sm()});
    std::string toolkit;
    if (first != nullptr && first->cuda.major > 11)
        toolkit = fmt::format(", made with CUDA {} or later", first->cuda.str());
    if (gpu.sm() < 75) toolkit = fmt::format(", made with CUDA {} or older", gpu.sm() < 50 ? 11 : 12);
    return fmt::format("look for a build of it for sm_{}{}; or {}", gpu.sm(), toolkit,
                       compiler ? hint_to_target(*compiler, gpu) : "ask its maker for one");
}

std::string hint_for_driver(std::optional<Version> needed, std::string_view suitable, Arch gpu,
                            std::optional<Producer> compiler) {
    std::string upgrade =
        needed ? fmt::format("upgrade to {} or later, or", describe_driver(*needed)) : "upgrade the driver, or";
    if (const std::optional<Version> last = last_driver_for(gpu); last && needed > last)
        upgrade = "no driver for this GPU is new enough, so";
    return fmt::format("{} look for a build of it made with CUDA {} or older{}", upgrade, suitable,
                       compiler ? fmt::format("; or rebuild with CUDA {} or older", suitable) : "");
}

std::optional<Producer> compiler_at_hand(const Image& image) noexcept {
    const Producer producer = image.data().producer;
    return image.data().in_host_file && producer != Producer::openmp ? std::nullopt : std::optional{producer};
}

}  // namespace cuload::detail
