#pragma once

#include "image/elf.hpp"
#include "image/image_data.hpp"

namespace cuload::detail {

/// Checks that the driver can read the cubin at the start of `blob` safely. Bytes past its end are left out.
ImageContent read_cubin(const Blob& blob, std::string_view name, const Limits& limits);

Symbols read_cubin_symbols(const ImageContent& cubin);

/// One record of `.nv.info` or `.nv.compat`.
struct Attribute {
    std::uint8_t id;
    std::uint16_t value;
    Reader data;
};

std::vector<Attribute> read_attributes(const Reader& section);

}  // namespace cuload::detail
