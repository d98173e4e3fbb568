#include "image/symbol_index.hpp"

#include <algorithm>

#include "support/files.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Where the colon of `FILE:NAME` is, if there is one.
std::size_t find_file_end(std::string_view name) {
    const std::size_t colon = name.find(':');
    return colon != 0 && contains(name.substr(0, colon), ".") && !name.substr(colon + 1).starts_with(':')
               ? colon
               : std::string_view::npos;
}

}  // namespace

SymbolIndex::SymbolIndex(const Symbols& symbols, const std::map<std::string, std::string>& aliases)
    : kernels_{symbols.kernels.size()}, variables_{symbols.variables.size()} {
    for (const Symbol& symbol : symbols.kernels) symbols_.push_back(&symbol);
    for (const Symbol& symbol : symbols.variables) symbols_.push_back(&symbol);
    for (const Symbol& symbol : symbols.functions) symbols_.push_back(&symbol);
    for (const Sought sought : {Sought::kernel, Sought::variable, Sought::any}) {
        for (const Symbol* symbol : all(sought))
            by_symbol_[static_cast<std::size_t>(sought)].emplace(symbol->symbol, symbol);
    }
    for (const auto& [expression, symbol] : aliases) aliases_.emplace(replace_all(expression, " ", ""), symbol);
}

std::span<const Symbol* const> SymbolIndex::all(Sought sought) const {
    const std::span every{symbols_};
    if (sought == Sought::any) return every;
    return sought == Sought::kernel ? every.first(kernels_) : every.subspan(kernels_, variables_);
}

std::vector<const Symbol*> SymbolIndex::matches(std::string_view name, Sought sought) const {
    std::string_view file;
    if (const std::size_t colon = find_file_end(name); colon != std::string_view::npos) {
        file = file_name(name.substr(0, colon));
        name.remove_prefix(colon + 1);
    }
    if (!aliases_.empty()) {
        if (const auto alias = aliases_.find(replace_all(name, " ", "")); alias != aliases_.end()) name = alias->second;
    }

    std::vector<const Symbol*> found;
    const auto which = static_cast<std::size_t>(sought);
    for (auto [each, end] = by_symbol_[which].equal_range(name); each != end; ++each) found.push_back(each->second);
    if (found.empty() || !file.empty()) {
        const NameIndex& names = by_name_[which].get([&] {
            NameIndex index;
            for (const Symbol* symbol : all(sought)) index.add(symbol->name);
            return index;
        });
        found.clear();
        for (const std::size_t index : names.match(name)) found.push_back(all(sought)[index]);
    }
    if (!file.empty()) std::erase_if(found, [&](const Symbol* symbol) { return !is_same_file(symbol->file, file); });
    return found;
}

}  // namespace cuload::detail
