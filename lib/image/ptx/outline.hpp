#pragma once

#include <cuload/limits.hpp>
#include <cuload/symbols.hpp>
#include <string_view>
#include <vector>

namespace cuload::detail::ptx {

/// One statement at module scope. Its views point into the module's text.
struct Statement {
    enum class Role { header, file, section, variable, shared_variable, function, kernel, other };

    Role role = Role::other;
    std::string_view name{};
    /// All of it, from any linkage directive to the closing `;` or `}`.
    std::string_view text{};
    /// From after the linkage directive up to the body or the initialiser.
    std::string_view declaration{};
    /// A function's braces, or a variable's initialiser.
    std::string_view body{};
    Linkage linkage = Linkage::local;
    /// Not merely declared.
    bool defined = false;
    /// Of a variable, or of a kernel's parameters.
    std::size_t bytes = 0;
};

struct Outline {
    std::vector<Statement> statements{};
    /// Without source names yet.
    Symbols symbols{};
    /// False if something was passed over. Such PTX goes to the compiler whole, which is the one to judge it.
    bool understood = true;
};

/// Throws only for what is certainly broken, or past a limit.
Outline read_outline(std::string_view text, std::string_view name, const Limits& limits);

}  // namespace cuload::detail::ptx
