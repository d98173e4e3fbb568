#pragma once

#include <cuload/load_options.hpp>

#include "rewrite/elsewhere.hpp"
#include "rewrite/pointer_table.hpp"

// The compiler's side of `LoadOptions::imports`.

namespace cuload::detail {

/// An `extern` variable, and what supplies it.
struct Extern {
    Variable declared;
    Import import;
};

struct Externs {
    std::vector<Extern> supplied{};
    /// About imports that nothing uses.
    std::vector<std::string> warnings{};
    /// Those that `without_definitions` has made, which are reached in the same way.
    Addresses elsewhere{};

    std::vector<std::string> symbols() const;
};

/// Pairs the imports with the declarations in these inputs, one entry each. Throws for a variable that nothing
/// supplies, and for one that cannot be imported.
Externs match_imports(std::span<const Image> codes, const std::vector<Import>& imports);

/// Rewrites the PTX that uses them to go through pointer tables, and returns those. Line numbers are kept.
std::vector<PointerTable> redirect(std::span<Image> codes, const Externs& externs);

}  // namespace cuload::detail
