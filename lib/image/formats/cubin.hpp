#pragma once

#include "image/formats/elf.hpp"
#include "image/image_data.hpp"

namespace cuload::detail {

/// Checks that the driver can read the cubin at the start of `blob` safely. Bytes past its end are left out.
ImageContent read_cubin(const Blob& blob, std::string_view name, const Limits& limits);

/// Its table of the names of symbols.
std::string_view symbol_names(const ImageContent& cubin);

/// False only where it is sure that the code has no pointer to a function.
bool may_take_function_addresses(const ImageContent& cubin);

Symbols read_cubin_symbols(const ImageContent& cubin);

/// What NVIDIA keeps in a symbol's `st_other`. Only relocatable cubins give the space.
namespace st_other {
inline constexpr unsigned managed = 0x04;
inline constexpr unsigned kernel = 0x10;
inline constexpr unsigned space_mask = 0xe0;
inline constexpr unsigned global = 0x20;
inline constexpr unsigned shared = 0x40;
inline constexpr unsigned constant = 0x80;
}  // namespace st_other

/// The symbol types of NVIDIA's own.
namespace st_type {
inline constexpr unsigned texture = 10;
inline constexpr unsigned surface = 12;
/// A variable in a relocatable cubin.
inline constexpr unsigned object = 13;
}  // namespace st_type

/// One record of `.nv.info` or `.nv.compat`.
struct Attribute {
    std::uint8_t id;
    std::uint16_t value;
    Reader data;
};

std::vector<Attribute> read_attributes(const Reader& section);

}  // namespace cuload::detail
