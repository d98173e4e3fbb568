#include "jit/machine.hpp"

#include "cuda/context.hpp"
#include "cuda/linkers.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/ptxas.hpp"
#include "cuda/toolkit.hpp"
#include "image/reach.hpp"
#include "support/error.hpp"

namespace cuload::detail {

Target target_of(const DeviceInfo& device) {
    return {device.arch, driver().version,
            fmt::format("device {} ({}, {})", device.ordinal, device.name, device.arch.str())};
}

Target local_target() {
    try {
        return target_of(default_device());
    } catch (const Error& error) {
        if (error.cause() != Cause::no_driver) throw;
        throw Error{Cause::no_driver,
                    "no architecture was given, and there is no GPU here to take it from: " + error.message(),
                    {.hint = "name the GPU that the code is for: --arch sm_90, or .arch = \"sm_90\" in the options",
                     .result = error.result()}};
    }
}

Tools local_tools() {
    const Toolkit& found = toolkit();
    const auto nvrtc = [&]() -> std::optional<Version> {
        if (found.nvrtc.empty()) return std::nullopt;
        return found.nvrtc_release ? *found.nvrtc_release : nvrtc_version();
    };
    const auto nvcc = [&]() -> std::optional<Version> {
        if (found.nvcc.empty()) return std::nullopt;
        return found.nvrtc_release ? found.nvrtc_release : ptxas_version();
    };
    const auto local_driver = []() -> std::optional<Tools::LocalDriver> {
        const Driver* const cuda = try_driver();
        if (cuda == nullptr) return std::nullopt;
        return Tools::LocalDriver{cuda->version, default_device().arch, loads_eagerly(*cuda)};
    };
    return {found.root, !found.ptxas.empty(), nvrtc, nvcc, ptxas_version, nvjitlink_version, local_driver};
}

InputFacts facts_of(const Image& code) {
    using Kind = InputFacts::Kind;
    const Entry& entry = code.entries().front();
    InputFacts facts{.name = code.name(),
                     .arch = entry.arch,
                     .ptx_version = entry.ptx_version,
                     .built_by = code.data().toolkit,
                     .bytes = entry.size,
                     .needs_link = code.data().relocatable,
                     .has_ptx_beside = code.data().typed_twin.has_value(),
                     .ptxas_options = code.data().ptxas_options,
                     .compiler = compiler_at_hand(code),
                     .from_source = code.data().record.from_source};
    if (entry.kind == Format::ptx) facts.kind = Kind::ptx;
    if (entry.kind == Format::cubin) facts.kind = Kind::cubin;
    if (entry.kind == Format::lto) facts.kind = Kind::lto;
    if (code.entries().size() > 1) facts = {.name = code.name()};
    return facts;
}

}  // namespace cuload::detail
