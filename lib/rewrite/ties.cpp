#include "rewrite/ties.hpp"

#include <algorithm>

#include "image/symbols/symbols.hpp"

namespace cuload::detail {

using ptx::Role;

Ties::Ties(const Image& listing, const Image& bare, unsigned threads) {
    const ptx::Graph& module = listing.data().graph();
    const ptx::Outline& outline = module.outline();
    ptx::Indices ties;
    ptx::Indices constants;
    for (const Variable& each : outline.symbols.variables) {
        const bool is_kept = bare.data().outline().by_name.contains(each.symbol) && !each.symbol.starts_with("_ZZ");
        if (each.initialised_with_address || (!is_kept && !is_literal(each.symbol)))
            ties.insert(outline.by_name.at(each.symbol));
        if (each.space == Space::constant) constants.insert(outline.by_name.at(each.symbol));
    }
    for (const KernelInfo& each : outline.symbols.kernels) {
        if (each.grid_sync) ties.insert(outline.by_name.at(each.symbol));
    }
    if (!outline.calls_indirectly && ties.empty() && constants.empty()) return;

    module.read_all(threads);
    const auto takes_address = [&](const ptx::Use& use) { return module[use.statement].is_code() && !use.called; };
    for (std::size_t i = 0; i < module.size(); ++i) {
        if (!module[i].is_code()) continue;
        const ptx::Uses& uses = module.uses(i);
        if (uses.calls_indirectly || std::ranges::any_of(uses.names, takes_address)) ties.insert(i);
        if (uses.computes_in_constant_space) constants.insert(i);
    }
    tied = kernels_using(module, std::move(ties));
    with_constants = kernels_using(module, std::move(constants));
}

std::set<std::string> kernels_using(const ptx::Graph& module, ptx::Indices statements) {
    std::set<std::string> kernels;
    for (const std::size_t i : module.users_of(std::move(statements))) {
        if (module[i].role == Role::kernel) kernels.emplace(module[i].name);
    }
    return kernels;
}

}  // namespace cuload::detail
