#include "target/releases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "support/text.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {
namespace {

// From the PTX ISA's release history and the toolkit's release notes.
constexpr Release releases[] = {
    {{11, 0}, {7, 0}, 450}, {{11, 1}, {7, 1}, 455}, {{11, 2}, {7, 2}, 460}, {{11, 3}, {7, 3}, 465},
    {{11, 4}, {7, 4}, 470}, {{11, 5}, {7, 5}, 495}, {{11, 6}, {7, 6}, 510}, {{11, 7}, {7, 7}, 515},
    {{11, 8}, {7, 8}, 520}, {{12, 0}, {8, 0}, 525}, {{12, 1}, {8, 1}, 530}, {{12, 2}, {8, 2}, 535},
    {{12, 3}, {8, 3}, 545}, {{12, 4}, {8, 4}, 550}, {{12, 5}, {8, 5}, 555}, {{12, 6}, {8, 5}, 560},
    {{12, 7}, {8, 6}, 565}, {{12, 8}, {8, 7}, 570}, {{12, 9}, {8, 8}, 575}, {{13, 0}, {9, 0}, 580},
    {{13, 1}, {9, 1}, 590}, {{13, 2}, {9, 2}, 595}, {{13, 3}, {9, 3}, 610}, {{13, 4}, {9, 4}, 615},
    {{13, 5}, {9, 5}, 620},
};

constexpr std::pair<int, Version> introduced[] = {
    {80, {11, 0}},  {86, {11, 1}},  {87, {11, 4}},  {89, {11, 8}}, {90, {11, 8}},  {100, {12, 7}}, {101, {12, 7}},
    {120, {12, 8}}, {103, {12, 9}}, {121, {12, 9}}, {88, {13, 0}}, {110, {13, 0}}, {107, {13, 4}},
};

template <class Predicate>
const Release* first_where(Predicate predicate) noexcept {
    const Release* const found = std::ranges::find_if(releases, predicate);
    return found == std::end(releases) ? nullptr : found;
}

}  // namespace

std::optional<Version> parse_version(std::string_view text) {
    const std::optional<int> major = leading_number<int>(text);
    if (!major) return std::nullopt;
    return Version{*major, leading_number<int>(after(text, ".")).value_or(0)};
}

const Release* release_of_cuda(Version cuda) noexcept {
    return first_where([&](const Release& release) { return release.cuda == cuda; });
}

std::optional<Version> release_of_driver(Version number) noexcept {
    // Jetson's driver is numbered 540 whatever it supports, and its users know it by the release of Jetson Linux.
    if (number.major == 540 || number.major == 36) return Version{12, number.minor < 4 ? 2 : 6};
    if (number.major == 35) return Version{11, 4};
    if (number.major == 38) return Version{13, 0};

    constexpr int branch_step = 5;
    const Release& last = *std::rbegin(releases);
    if (number.major >= last.branch + branch_step) return Version{last.cuda.major, last.cuda.minor + 1};
    std::optional<Version> newest;
    for (const Release& release : releases) {
        if (release.branch <= number.major) newest = release.cuda;
    }
    return newest;
}

const Release* first_release_with_ptx(Version ptx) noexcept {
    return first_where([&](const Release& release) { return release.ptx >= ptx; });
}

const Release* first_release_with(Arch arch) noexcept {
    if (arch.sm() < 80) return std::begin(releases);
    for (auto [sm, cuda] : introduced) {
        if (sm != arch.sm()) continue;
        if (arch.variant() == Arch::Variant::specific) cuda = std::max(cuda, Version{12, 0});
        if (arch.variant() == Arch::Variant::family) cuda = std::max(cuda, Version{12, 9});
        return release_of_cuda(cuda);
    }
    return nullptr;
}

std::optional<Version> newest_ptx(Version cuda) noexcept {
    if (cuda > std::rbegin(releases)->cuda) return std::nullopt;
    Version newest{6, 5};  // that of CUDA 10.2, just before the table
    for (const Release& release : releases) {
        if (release.cuda <= cuda) newest = release.ptx;
    }
    return newest;
}

Arch newest_known(Version cuda, Arch gpu) noexcept {
    int newest = std::min(gpu.sm(), 75);
    for (const auto& [sm, since] : introduced) {
        if (since <= cuda && sm <= gpu.sm() && sm != 101) newest = std::max(newest, sm);
    }
    return Arch{newest};
}

std::optional<Version> last_driver_for(Arch gpu) noexcept {
    if (gpu.sm() == 0 || gpu.sm() >= 75 || is_tegra(gpu)) return std::nullopt;
    return gpu.sm() < 50 ? Version{11, 4} : Version{13, 0};
}

std::string describe_driver(Version cuda) {
    const Release* const release = release_of_cuda(cuda);
    if (release == nullptr) return fmt::format("a driver for CUDA {}", cuda.str());
    return fmt::format("driver {} (CUDA {})", release->branch, cuda.str());
}

}  // namespace cuload::detail
