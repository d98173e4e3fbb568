#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cli {

/// A C++ identifier made of the letters and digits in `text`: never empty, reserved, a keyword or a common macro.
std::string identifier_from(std::string_view text);

/// Hands out identifiers that differ from one another.
class Identifiers {
public:
    /// Adds a number if `wanted` is taken.
    std::string claim(const std::string& wanted);

private:
    std::set<std::string> taken_;
};

/// What the C library has of this name, at global scope.
enum class InLibc { nothing, function, type };
InLibc find_in_libc(const std::string& name);

}  // namespace cli
