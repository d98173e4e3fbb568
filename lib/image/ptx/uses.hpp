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
    /// In square brackets, as the place of an access, so that its address goes nowhere.
    bool accessed = false;
};

/// What one statement does with the rest of its module.
struct Uses {
    /// Not instructions, labels, parameters or locals that merely have such a name.
    std::vector<Use> names{};
    bool calls_indirectly = false;
    /// It has an instruction on the constant space that does more than load from a variable by name.
    bool computes_in_constant_space = false;
    /// It has a directive or a name that cuload does not know, and so may use more than `names`.
    bool has_unknown = false;
    bool declares_shared = false;
    /// A `.global` or `.const` variable inside a function.
    bool declares_static = false;
};

Uses uses_of(const Outline& outline, const Statement& statement);

}  // namespace cuload::detail::ptx
