#pragma once

#include <string>
#include <vector>

namespace cli {

/// The rule that tells make, ninja and CMake what `output` is made from. Some characters have no spelling that make and
/// ninja both read back; for a path with one, it adds a warning.
std::string make_rule(const std::string& output, const std::string& source, const std::vector<std::string>& headers,
                      std::vector<std::string>& warnings);

}  // namespace cli
