#include "image/symbols/symbol_index.hpp"

#include <algorithm>

#include "names/demangle.hpp"
#include "support/text.hpp"

namespace cuload::detail {

std::vector<std::string_view> names_of(std::span<const Symbol* const> symbols) {
    std::vector<std::string_view> names(symbols.size());
    std::ranges::transform(symbols, names.begin(), [](const Symbol* symbol) { return std::string_view{symbol->name}; });
    return names;
}

SymbolIndex::SymbolIndex(const Symbols& symbols, const std::map<std::string, std::string>& aliases)
    : kernels_{symbols.kernels.size()}, variables_{symbols.variables.size()} {
    for (const Symbol& symbol : symbols.kernels) symbols_.push_back(&symbol);
    for (const Symbol& symbol : symbols.variables) symbols_.push_back(&symbol);
    for (const Variable& variable : symbols.variables) {
        if (variable.internal) internal_.insert(&variable);
    }
    for (const Symbol& symbol : symbols.functions) symbols_.push_back(&symbol);
    for (const Sought sought : {Sought::kernel, Sought::variable, Sought::any}) {
        for (const Symbol* symbol : all(sought))
            by_symbol_[static_cast<std::size_t>(sought)].emplace(symbol->symbol, symbol);
    }
    for (const Namespace& each : symbols.namespaces) namespaces_[each.name] |= each.is_inline;
    for (const auto& [expression, symbol] : aliases) aliases_.emplace(replace_all(expression, " ", ""), symbol);
}

std::span<const Symbol* const> SymbolIndex::all(Sought sought) const {
    const std::span every{symbols_};
    if (sought == Sought::any) return every;
    return sought == Sought::kernel ? every.first(kernels_) : every.subspan(kernels_, variables_);
}

std::vector<const Symbol*> SymbolIndex::matches(std::string_view name, Sought sought) const {
    std::string_view file;
    if (const std::size_t colon = find_lone_colon(name);
        colon != std::string_view::npos && contains(name.substr(0, colon), ".")) {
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
        const NameIndex& names = by_name_[which].get([&] { return NameIndex{names_of(all(sought)), namespaces_}; });
        found.clear();
        for (const std::size_t index : names.match(name)) found.push_back(all(sought)[index]);
        // int64_t is long under nvcc and long long under NVRTC, so a symbol of one also finds that of the other.
        if (const std::string plain = found.empty() ? source_name(name) : "";
            plain != name && contains(plain, "long")) {
            for (const std::size_t index : names.match("::" + plain)) found.push_back(all(sought)[index]);
        }
    }
    if (!file.empty()) std::erase_if(found, [&](const Symbol* symbol) { return !is_same_file(symbol->file, file); });
    // NVIDIA's headers define many a `value` and `device`, which must not make the user's own ambiguous.
    if (!std::ranges::all_of(found, [&](const Symbol* symbol) { return is_internal(*symbol); }))
        std::erase_if(found, [&](const Symbol* symbol) { return is_internal(*symbol); });
    return found;
}

}  // namespace cuload::detail
