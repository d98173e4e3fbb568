#pragma once

#include "image/ptx/outline.hpp"

namespace cuload::detail::ptx {

/// One place where code or an initialiser names something at module scope.
struct Use {
    /// Of `Outline::statements`: the definition, if there is one.
    std::size_t statement;
    /// The name, where it stands in the text.
    std::string_view text;
    /// As the target of a call, so that its address goes nowhere.
    bool called = false;
    /// In a form that a register cannot take, such as `name[2]`, or `name+8` outside square brackets.
    bool needs_symbol = false;
};

/// What one statement does with the rest of its module.
struct Uses {
    /// Not instructions, labels, parameters or locals that merely have such a name.
    std::vector<Use> names{};
    bool calls_indirectly = false;
    /// Makes a generic address of something in the constant bank.
    bool converts_constant = false;
    bool declares_shared = false;
    /// A `.global` or `.const` variable inside a function.
    bool declares_static = false;
};

Uses uses_of(const Outline& outline, const Statement& statement);

}  // namespace cuload::detail::ptx
