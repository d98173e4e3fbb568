#pragma once

#include <cuload/limits.hpp>
#include <cuload/symbols.hpp>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cuload::detail::ptx {

/// `other` is an alias, a texture or surface reference, or something that was not understood.
enum class Role { header, file, section, variable, shared_variable, function, kernel, other };

/// One statement at module scope. Its views point into the module's text.
struct Statement {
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
    /// Of a variable.
    std::size_t alignment = 0;
    /// One of several variables that share a statement, whose whole text is the last one's.
    bool listed = false;
    /// A variable whose initialiser names nothing, and so need not be read again, however long it is.
    bool is_plain_data = false;

    bool is_code() const noexcept { return role == Role::function || role == Role::kernel; }
    /// An `extern __shared__` array that asks for more than the 16 bytes of alignment which a link keeps.
    bool is_over_aligned_dynamic_shared() const noexcept {
        return role == Role::shared_variable && !defined && alignment > 16;
    }
    bool is_constant() const noexcept { return declaration.starts_with(".const"); }
    /// Whether it declares `name` for the rest of the module.
    bool is_named() const noexcept { return role != Role::header && role != Role::file && role != Role::section; }
};

struct Outline {
    std::vector<Statement> statements{};
    /// The statement that defines each name, or else the first that declares it.
    std::unordered_map<std::string_view, std::size_t> by_name{};
    bool has_percent_names = false;
    bool calls_indirectly = false;
    /// The functions that read what a grid synchronises by.
    std::vector<std::size_t> read_grid_state{};
    /// Without source names yet.
    Symbols symbols{};
    /// Variables that are declared `.extern` and not defined.
    std::vector<Variable> externs{};
    /// False if a statement could not be read, or not taken apart. The compiler is the one to judge it.
    bool understood = true;
    /// False if there was no telling where such a statement ends.
    bool delimited = true;

    /// Adds a statement to `by_name`. They must be given in order.
    void enter_name(std::size_t statement);
};

/// For `Graph`, which adds what takes reading the code: undefined symbols, and what each kernel needs of a launch.
Outline read_outline(std::string_view text, std::string_view name, const Limits& limits);

}  // namespace cuload::detail::ptx
