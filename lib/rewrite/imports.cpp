#include "rewrite/imports.hpp"

#include <algorithm>
#include <unordered_set>

#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "names/name_index.hpp"
#include "rewrite/edits.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using ptx::Role;

constexpr std::string_view give_ptx = "give its source, or PTX from nvcc -ptx -rdc=true";

std::string nearest_to(std::string_view name, const auto& named) {
    std::vector<std::string_view> names;
    names.reserve(named.size());
    for (const auto& each : named) names.emplace_back(each.name);
    const std::vector<std::string> nearest = nearest_names(name, names);
    return nearest.empty() ? "" : "; the nearest: " + join(nearest, ", ");
}

/// The variables that some PTX uses and no input defines, with their source names and layouts.
std::vector<Variable> used_externs(std::span<const Image> codes) {
    std::unordered_set<std::string_view> defined;
    for (const Image& code : codes) {
        for (const Variable& variable : code.variables()) defined.insert(variable.symbol);
    }
    std::vector<Variable> used;
    for (const Image& code : codes) {
        if (code.format() != Format::ptx) continue;
        const ptx::Outline& outline = code.data().outline();
        Symbols all{.variables = outline.symbols.variables};  // the records of layouts are among these
        all.variables.insert(all.variables.end(), outline.externs.begin(), outline.externs.end());
        code.data().record.apply_types(all);
        finish_symbols(all);
        std::unordered_set<std::string_view> undefined;
        for (const Symbol& symbol : outline.symbols.undefined) undefined.insert(symbol.symbol);
        for (Variable& variable : all.variables) {
            if (undefined.contains(variable.symbol) && !defined.contains(variable.symbol))
                used.push_back(std::move(variable));
        }
    }
    return used;
}

/// Refuses what would otherwise leave the code with a variable of its own, or with none.
void refuse_unbindable(const Import& import, const Image& code) {
    if (!code.data().index().matches(import.name, Sought::variable).empty()) {
        fail(Cause::duplicate_symbol,
             fmt::format("{} defines {} itself, so it cannot import it", code.name(), import.name),
             "declare it extern __device__; nvcc turns that into a definition unless it has -rdc=true");
    }
    if (code.format() == Format::ptx) return;
    std::vector<std::string_view> undefined;
    for (const Symbol& symbol : code.undefined()) undefined.emplace_back(symbol.name);
    if (NameIndex{undefined}.match(import.name).empty()) return;
    fail(Cause::invalid_argument,
         fmt::format("{} cannot import {}: it is machine code, whose addresses only a linker can set", code.name(),
                     import.name),
         std::string{give_ptx});
}

void refuse_other_uses(const ptx::Graph& module, const Indices& imported, std::string_view name) {
    for (std::size_t i = 0; i < module.size(); ++i) {
        for (const ptx::Use& use : module.uses(i).names) {
            const bool listed = module[use.statement].listed;
            if (!imported.contains(use.statement) || (module[i].is_code() && !use.needs_symbol && !listed)) continue;
            fail(Cause::invalid_argument,
                 fmt::format("{} cannot import {}: {} uses it where a pointer cannot stand", name, excerpt(use.text),
                             excerpt(module[i].name)),
                 "take its address in a function, not in an initialiser; in PTX, declare it alone and write [name+N]");
        }
    }
}

Indices statements_of(const Externs& externs, const ptx::Outline& outline) {
    Indices indices;
    for (const std::string& symbol : externs.symbols()) {
        if (const auto found = outline.by_name.find(symbol); found != outline.by_name.end())
            indices.insert(found->second);
    }
    return indices;
}

Image redirected(const Image& ptx, const Indices& imported, const PointerTable& table) {
    const ptx::Graph& module = ptx.data().graph();
    ptx::Edits edits{ptx};
    for (std::size_t i = 0; i < module.size(); ++i) {
        const ptx::Statement& each = module[i];
        if (each.is_code() && each.defined) {
            edits.insert_after(each.body.substr(0, 1), table.prologue(module.uses(i)));
        } else if (each.role == Role::variable && imported.contains(module.outline().by_name.at(each.name))) {
            edits.replace(each.text, i == *imported.begin() ? table.declaration() : "");
        }
    }
    return make_image(edits.apply());
}

}  // namespace

std::vector<std::string> Externs::symbols() const {
    std::vector<std::string> all;
    all.reserve(supplied.size() + elsewhere.size());
    for (const auto& [symbol, address] : elsewhere) all.push_back(symbol);
    for (const Extern& each : supplied) all.push_back(each.declared.symbol);
    return all;
}

Externs match_imports(std::span<const Image> codes, const std::vector<Import>& imports) {
    const std::string& name = codes.front().name();
    if (std::ranges::none_of(codes, [](const Image& code) { return code.format() == Format::ptx; })) {
        fail(Cause::invalid_argument,
             fmt::format("{} cannot take imports: they are bound in PTX, and it is {}", name,
                         codes.front().entries().front().kind == Format::lto ? "LTO-IR" : "machine code"),
             std::string{give_ptx});
    }
    const std::vector<Variable> declared = used_externs(codes);
    Symbols distinct;
    std::multimap<std::string_view, const Variable*> unsupplied;
    for (const Variable& variable : declared) {
        if (!unsupplied.contains(variable.symbol)) distinct.variables.push_back(variable);
        unsupplied.emplace(variable.symbol, &variable);
    }
    const SymbolIndex index{distinct, {}};

    Externs externs;
    for (const Import& import : imports) {
        const Variable* const found = Lookup{index, codes.front()}.find_variable(import.name);
        for (const Image& code : codes) {
            if (found == nullptr || code.format() != Format::ptx) refuse_unbindable(import, code);
        }
        if (found == nullptr) {
            constexpr std::size_t most_searches = 20;  // each goes over all the names
            const std::string nearest =
                externs.warnings.size() < most_searches ? nearest_to(import.name, distinct.variables) : "";
            externs.warnings.push_back(fmt::format("the import {} has no effect: {} uses no such extern variable{}",
                                                   import.name, name, nearest));
            continue;
        }
        const auto [first, last] = unsupplied.equal_range(found->symbol);
        if (first == last)
            fail(Cause::invalid_argument, fmt::format("{} is imported twice", found->name), "list it once");
        for (auto each = first; each != last; ++each) externs.supplied.push_back({*each->second, import});
        unsupplied.erase(first, last);
    }
    const bool may_be_in_lto = std::ranges::count(codes, Format::lto, &Image::format) != 0;
    if (!unsupplied.empty() && !may_be_in_lto) {
        const Variable& variable = *unsupplied.begin()->second;
        fail(Cause::undefined_symbol,
             fmt::format("{} needs {}, which nothing defines and no import supplies{}", name, variable.name,
                         nearest_to(variable.name, imports)),
             "add it to LoadOptions::imports, or define it");
    }
    for (const Image& code : codes) {
        if (code.format() != Format::ptx || externs.supplied.empty()) continue;
        refuse_other_uses(code.data().graph(), statements_of(externs, code.data().outline()), code.name());
    }
    return externs;
}

std::vector<PointerTable> redirect(std::span<Image> codes, const Externs& externs) {
    std::size_t constant_bytes = 0;
    for (const Image& code : codes) {
        for (const Variable& each : code.variables())
            constant_bytes += each.space == Space::constant ? each.size + each.alignment : 0;
    }
    constant_bytes += sizeof(std::uint64_t) * externs.symbols().size() * (codes.size() - 1);

    std::vector<PointerTable> tables;
    for (Image& code : codes) {
        const Indices imported =
            code.format() == Format::ptx ? statements_of(externs, code.data().outline()) : Indices{};
        if (imported.empty()) continue;
        code = redirected(code, imported,
                          tables.emplace_back(tables.size(), code.data().graph(), imported, constant_bytes));
    }
    return tables;
}

}  // namespace cuload::detail
