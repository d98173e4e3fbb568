#include "image/formats/lto.hpp"

#include "support/reader.hpp"

namespace cuload::detail {

ImageContent read_lto(const Blob& blob, std::string_view name, const Limits& limits) {
    // The header gives the start and end of a list of 16-bit tags and values.
    constexpr std::uint16_t arch_tag = 0x01;  // 860 means sm_86
    constexpr std::uint16_t variant_tag = 0x20;
    const Reader file{blob.bytes(), name};
    const Reader header = file.part(0, file.at<std::uint32_t>(16, "the LTO-IR header"), "the LTO-IR header");

    int sm = 0;
    Arch::Variant variant = Arch::Variant::plain;
    for (std::size_t at = file.at<std::uint16_t>(12); at + 4 <= header.size(); at += 4) {
        const auto tag = header.at<std::uint16_t>(at);
        const auto value = header.at<std::uint16_t>(at + 2);
        if (tag == arch_tag && sm == 0 && value % 10 == 0 && value < 10000) sm = value / 10;
        if (tag == variant_tag && value == 1) variant = Arch::Variant::specific;
    }
    return {.name = std::string{name},
            .format = Format::lto,
            .blob = blob.aligned(),
            .entries = {{.kind = Format::lto, .arch = Arch{sm, variant}, .size = blob.size()}},
            .limits = limits};
}

}  // namespace cuload::detail
