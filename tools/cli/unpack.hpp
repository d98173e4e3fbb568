#pragma once

#include <cuload/limits.hpp>
#include <filesystem>

namespace cli {

/// Whether it is a zip by its start, or a tar, a .deb or an .rpm by its name.
bool is_archive(const std::string& path);

/// Writes each member as a plain file below `folder`. It makes no link, and nothing elsewhere. Of a .conda or a .deb,
/// which wraps its files in a second archive, it unpacks that too.
void unpack(const std::string& archive, const std::filesystem::path& folder, const cuload::Limits& limits);

}  // namespace cli
