#pragma once

#include <cuload/error.hpp>

#include "image/image_data.hpp"

namespace cuload::detail {

/// One input of a link, already narrowed to one entry.
struct LinkUnit {
    Image code;
    /// Empty for LTO-IR whose symbols could not be listed.
    std::optional<Symbols> symbols;
};

/// Whether the units use the device runtime without defining it.
bool needs_device_runtime(std::span<const LinkUnit> units);

/// Refuses what the linkers would mishandle: they drop finished cubins without a word, let duplicates through
/// or crash on them, and blame the wrong input for an undefined symbol. `provided` is what a library adds.
void check_link_symbols(std::span<const LinkUnit> units, const Symbols& provided = {});

/// For what only the linker can find.
Error explain_link_failure(std::string_view name, const std::string& log, int result);

}  // namespace cuload::detail
