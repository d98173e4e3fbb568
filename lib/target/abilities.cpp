#include "target/abilities.hpp"

#include <algorithm>
#include <utility>

namespace cuload::detail {
namespace {

constexpr bool yes = true;
constexpr bool no = false;

// The toolkits' columns come from running each of these releases. The driver's two come from its headers.
// clang-format off
constexpr std::pair<Version, Abilities> table[] = {
    //         oldest lazy  arch- linker split  pch  nvrtc  fami- logs   100 to lists    -r   -ltoir driver
    //         SM     libs  ives  cache              cache  lies  undef. 103    headers              split
    {{12, 0}, {50,    no,   no,   no,    no,    no,  no,    no,   no,    no,    no,      no,  no,    no}},
    {{12, 4}, {50,    yes,  yes,  no,    no,    no,  no,    no,   no,    no,    no,      no,  no,    no}},
    {{12, 5}, {50,    yes,  yes,  yes,   no,    no,  no,    no,   no,    no,    no,      no,  no,    no}},
    {{12, 8}, {50,    yes,  yes,  yes,   yes,   yes, no,    no,   no,    no,    no,      no,  yes,   no}},
    {{12, 9}, {50,    yes,  yes,  yes,   yes,   yes, yes,   yes,  yes,   yes,   no,      no,  yes,   no}},
    {{13, 0}, {75,    yes,  yes,  yes,   yes,   yes, yes,   yes,  yes,   no,    yes,     yes, yes,   yes}},
    {{13, 5}, {75,    yes,  yes,  yes,   yes,   yes, yes,   yes,  yes,   yes,   yes,     yes, yes,   yes}},
};
// clang-format on

/// What every linker that knows both takes. CUDA 13 renamed sm_101 to sm_110.
constexpr std::pair<int, int> linkable[] = {{50, 52}, {60, 61},   {70, 75},   {80, 86},  {80, 89},
                                            {86, 89}, {120, 121}, {101, 110}, {110, 101}};

}  // namespace

const Abilities& abilities_of(Version release) noexcept {
    const auto* row = std::begin(table);
    while (row + 1 != std::end(table) && row[1].first <= release) ++row;
    return row->second;
}

bool links_into(Version linker, Arch cubin, Arch output) noexcept {
    const std::pair step{cubin.sm(), output.sm()};
    if (step == std::pair{100, 103}) return abilities_of(linker).links_within_sm_100;
    return step.first == step.second || std::ranges::count(linkable, step) != 0;
}

}  // namespace cuload::detail
