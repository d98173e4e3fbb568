#pragma once

#include "commands.hpp"

// What the user may write on the command line, and what it means.

namespace cli {

/// One architecture or a list, as nvcc, CMake or PyTorch writes it. `native` is this machine's GPUs.
std::vector<ArchFlag> parse_archs(std::string text);

/// The kind of image that an output's ending asks for. Empty for none and for .bin; any other ending is refused.
std::optional<cuload::Format> format_for_output(const std::string& path);

/// Refuses an ending that would make a generated header look like something else.
void check_header_name(const std::string& path);

/// The one that is nearest to `word`, or empty if none is near.
std::string nearest(const std::string& word, const std::vector<std::string>& known);

}  // namespace cli
