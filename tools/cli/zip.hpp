#pragma once

#include <cuload/limits.hpp>
#include <filesystem>

namespace cli {

/// Writes each member as a plain file below `folder`, which is empty. It makes no link, and nothing elsewhere.
void unzip(const std::string& zip, const std::filesystem::path& folder, const cuload::Limits& limits);

}  // namespace cli
