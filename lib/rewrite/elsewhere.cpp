#include "rewrite/elsewhere.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "image/ptx/function_pointers.hpp"
#include "image/ptx/lexer.hpp"
#include "image/symbols/symbols.hpp"
#include "platform/files.hpp"
#include "rewrite/edits.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view initial_prefix = "cuload$initial$";

/// In an initialiser or in debug information.
void write_addresses(std::string_view text, const Addresses& elsewhere, ptx::Edits& edits) {
    ptx::Token last[2];
    for (ptx::Lexer lexer{text}; lexer.peek();) {
        const ptx::Token token = lexer.next();
        if (const auto found = elsewhere.find(token.text); found != elsewhere.end()) {
            if (last[0] == "generic" && last[1] == "(") edits.replace(last[0].text, {});
            edits.replace(token.text, fmt::format("{:#x}", found->second));
        }
        last[0] = std::exchange(last[1], token);
    }
}

/// ptxas numbers the functions whose addresses are taken in the order in which it comes to them from the kernels. So
/// code that named a table of functions goes on naming what is left of it, to keep those numbers.
void keep_order_of_functions(const ptx::Graph& module, const Addresses& elsewhere, ptx::Edits& edits) {
    std::set<std::string_view> tables;
    for (const auto& [function, taker] : ptx::taken_addresses(module)) {
        if (elsewhere.contains(taker->name)) tables.insert(taker->name);
    }
    for (std::size_t i = 0; !tables.empty() && i < module.size(); ++i) {
        for (const ptx::Use& use : module.uses(i).names) {
            if (!module[i].is_code() || !tables.contains(use.text)) continue;
            const std::string_view rest =
                module[i].text.substr(static_cast<std::size_t>(use.text.data() - module[i].text.data()));
            edits.insert_after(rest.substr(0, rest.find(';') + 1),
                               fmt::format(" {{ .reg .u64 cuload$idle; mov.u64 cuload$idle, {}; }}",
                                           symbol_of_initial_value(use.text)));
        }
    }
}

}  // namespace

std::set<std::string, std::less<>> bound_to_module(const Image& ptx) {
    const ptx::Graph& module = ptx.data().graph();
    std::set<std::string, std::less<>> symbols;
    for (std::size_t i = 0; i < module.size(); ++i) {
        if (module[i].listed) symbols.emplace(module[i].name);
        // Compilers write no such use, so their code need not be read for it.
        if (!module[i].is_code() || ptx.data().producer != Producer::person) continue;
        for (const ptx::Use& use : module.uses(i).names) {
            if (use.needs_symbol) symbols.emplace(use.text);
        }
    }
    return symbols;
}

std::size_t alignment_wanted(const Image& ptx, const Variable& variable) {
    // The optimiser may yet align it further, for a kernel that it has not seen.
    const std::size_t widest = ptx.data().late_kernels.empty() ? 1 : 32;
    return std::max(variable.alignment, std::bit_ceil(std::min(variable.size, widest)));
}

Image without_definitions(const Image& ptx, const Addresses& elsewhere) {
    ptx::Edits edits{ptx};
    for (const ptx::Statement& each : ptx.data().outline().statements) {
        const bool is_variable = each.role == ptx::Role::variable && each.defined;
        if (each.role == ptx::Role::section || (is_variable && !each.is_plain_data))
            write_addresses(each.body, elsewhere, edits);
        if (!is_variable || !elsewhere.contains(each.name)) continue;
        std::string declaration =
            fmt::format(".extern .global .align {} .b8 {}[{}];", each.alignment, each.name, each.bytes);
        if (each.is_plain_data) {
            edits.replace(each.text, std::move(declaration));
        } else {
            edits.replace(each.name, symbol_of_initial_value(each.name));
            edits.insert_after(each.text, ' ' + declaration);
        }
    }
    if (ptx.data().outline().calls_indirectly) keep_order_of_functions(ptx.data().graph(), elsewhere, edits);
    return make_image(edits.apply());
}

std::string symbol_of_initial_value(std::string_view symbol) { return fmt::format("{}{}", initial_prefix, symbol); }

Image with_variables_of(std::span<const Image> sources, const Image& code, const Addresses& elsewhere) {
    std::map<std::string, Variable> variables;
    for (const Variable& each : code.variables()) {
        if (!each.symbol.starts_with(initial_prefix)) variables.emplace(each.symbol, each);
    }
    for (const Image& source : sources) {
        for (Variable each : source.variables()) {
            const bool was_rewritten = each.initialised_with_address && variables.contains(each.symbol);
            if (!was_rewritten && !elsewhere.contains(each.symbol)) continue;
            if (sources.size() > 1 && each.linkage == Linkage::local && each.file.empty())
                each.file = file_name(source.name());
            variables[each.symbol] = each;
        }
    }
    ImageContent content = static_cast<const ImageContent&>(code.data());
    Symbols& symbols = content.given_symbols.emplace(code.symbols());
    symbols.variables.clear();
    for (auto& [symbol, each] : variables) symbols.variables.push_back(std::move(each));
    std::erase_if(symbols.undefined, [&](const Symbol& each) { return elsewhere.contains(each.symbol); });
    sort_by_name(symbols);
    return make_image(std::move(content));
}

Image with_global_constants(const Image& ptx) {
    ptx::Edits edits{ptx};
    for (ptx::Lexer lexer{ptx.data().blob.text()}; lexer.peek();) {
        if (const ptx::Token token = lexer.next(); token == ".const") edits.replace(token.text, ".global");
    }
    return make_image(edits.apply());
}

}  // namespace cuload::detail
