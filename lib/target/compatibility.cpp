#include "target/compatibility.hpp"

#include <fmt/core.h>

namespace cuload::detail {
namespace {

/// CUDA 13 renamed sm_101 to sm_110.
int current_number(Arch arch) noexcept { return arch.sm() == 101 ? 110 : arch.sm(); }

}  // namespace

bool runs_on(Format kind, Arch built, Arch gpu) noexcept {
    const int code = current_number(built);
    const int device = current_number(gpu);
    if (built.variant() == Arch::Variant::specific) return code == device;
    if (kind == Format::cubin || built.variant() == Arch::Variant::family) {
        return code / 10 == device / 10 && code <= device;
    }
    return code <= device;
}

bool is_tegra(Arch gpu) noexcept {
    const int sm = current_number(gpu);
    return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88 || sm == 110;
}

bool is_promised(Format kind, Arch built, Arch gpu) noexcept {
    return kind != Format::cubin || built.sm() == 0 || current_number(built) == current_number(gpu) ||
           (!is_tegra(built) && !is_tegra(gpu));
}

std::string describe_reach(Format kind, Arch built) {
    const int sm = built.sm();
    if (built.variant() == Arch::Variant::specific) return fmt::format("runs only on sm_{} itself", sm);
    if (built.variant() == Arch::Variant::family) {
        return fmt::format("runs only on sm_{} and later GPUs of the sm_{}x family", sm, sm / 10);
    }
    if (kind != Format::cubin) return fmt::format("needs sm_{} or later", sm);
    if (sm % 10 == 9) return fmt::format("runs only on sm_{}", sm);
    return fmt::format("runs only on sm_{} to sm_{}9", sm, sm / 10);
}

Arch compile_arch(Arch built, Arch gpu) noexcept {
    return built.variant() == Arch::Variant::plain ? gpu : Arch{gpu.sm(), built.variant()};
}

}  // namespace cuload::detail
