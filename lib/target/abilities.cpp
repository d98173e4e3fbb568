#include "target/abilities.hpp"

#include <algorithm>
#include <utility>

#include "target/releases.hpp"

namespace cuload::detail {
namespace {

constexpr bool yes = true;
constexpr bool no = false;

// The toolkits' columns come from running each of these releases. The driver's two come from its headers.
// clang-format off
constexpr std::pair<Version, Abilities> table[] = {
    //         oldest lazy  arch- linker split  pch  nvrtc  fami- logs   lists    -r   -ltoir driver syntax
    //         SM     libs  ives  cache              cache  lies  undef. headers              split  only
    {{12, 0}, {50,    no,   no,   no,    no,    no,  no,    no,   no,    no,      no,  no,    no,    no}},
    {{12, 4}, {50,    yes,  yes,  no,    no,    no,  no,    no,   no,    no,      no,  no,    no,    yes}},
    {{12, 5}, {50,    yes,  yes,  yes,   no,    no,  no,    no,   no,    no,      no,  no,    no,    yes}},
    {{12, 8}, {50,    yes,  yes,  yes,   yes,   yes, no,    no,   no,    no,      no,  yes,   no,    yes}},
    {{12, 9}, {50,    yes,  yes,  yes,   yes,   yes, yes,   yes,  yes,   no,      no,  yes,   no,    yes}},
    {{13, 0}, {75,    yes,  yes,  yes,   yes,   yes, yes,   yes,  yes,   yes,     yes, yes,   yes,   yes}},
};
// clang-format on

/// A cubin for one architecture that the linkers from `since` on take for another, as running each has shown.
struct Link {
    int cubin;
    int output;
    Version since{};
    std::optional<Version> except{};
};

// CUDA 13 renamed sm_101 to sm_110.
// clang-format off
constexpr Link links[] = {
    {50, 52}, {60, 61}, {70, 75}, {80, 86}, {80, 89}, {86, 89}, {120, 121}, {101, 110}, {110, 101},
    {100, 103, {12, 9}, Version{13, 0}},
    {80, 87, {13, 2}}, {80, 88, {13, 2}}, {86, 87, {13, 2}}, {86, 88, {13, 2}},
    {87, 88, {13, 2}}, {87, 89, {13, 2}}, {88, 89, {13, 2}},
    {100, 107, {13, 4}}, {103, 107, {13, 4}},
};
// clang-format on

}  // namespace

const Abilities& abilities_of(Version release) noexcept {
    const auto* row = std::begin(table);
    while (row + 1 != std::end(table) && row[1].first <= release) ++row;
    return row->second;
}

bool knows_gpu(Version toolkit, Arch gpu) noexcept {
    const Release* const first = first_release_with(gpu);
    const bool renamed = gpu.sm() == 101 && toolkit.major > 12;
    return gpu.sm() >= abilities_of(toolkit).oldest_sm && !renamed &&
           (first == nullptr ? !newest_ptx(toolkit) : first->cuda <= toolkit);
}

bool links_into(Version linker, Arch cubin, Arch output) noexcept {
    return cubin.sm() == output.sm() || std::ranges::any_of(links, [&](const Link& each) {
               return each.cubin == cubin.sm() && each.output == output.sm() && each.since <= linker &&
                      each.except != linker;
           });
}

}  // namespace cuload::detail
