#pragma once

#include <cuload/error.hpp>

#include "image/image_data.hpp"
#include "target/compatibility.hpp"

namespace cuload::detail {

/// One input of a link, already narrowed to one entry.
struct LinkUnit {
    Image code;
    /// What has its symbols: the code itself or, for LTO-IR, a cubin made from it. Empty if none could be made.
    std::optional<Image> listing;
};

/// Whether the units use the device runtime without defining it.
bool needs_device_runtime(std::span<const LinkUnit> units);

/// Refuses what the linkers would mishandle. They drop finished cubins without a word and blame the wrong input
/// for an undefined symbol; of duplicates and of declarations that disagree, nvJitLink only prints a line to
/// standard error, and reports success. `provided` is what a library adds.
/// Returns a warning for each undefined symbol that no kernel needs.
std::vector<std::string> check_link_symbols(std::span<const LinkUnit> units, const Symbols& provided = {});

/// A cubin is of a later release than the linker.
Error cubin_too_new(std::string_view name, Version built_by, Version linker, const Target& target);

/// For what only the linker can find.
Error explain_link_failure(std::string_view name, const std::string& log, int result);

}  // namespace cuload::detail
