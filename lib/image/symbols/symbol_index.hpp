#pragma once

#include <cuload/symbols.hpp>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "names/name_index.hpp"
#include "support/lazy.hpp"

namespace cuload::detail {

enum class Sought { kernel, variable, any };

std::vector<std::string_view> names_of(std::span<const Symbol* const> symbols);

/// Finds symbols by whatever a user would call them, in a time that does not grow with their number.
class SymbolIndex {
public:
    /// Both must outlive it. `aliases` maps template expressions to their symbols.
    SymbolIndex(const Symbols& symbols, const std::map<std::string, std::string>& aliases);

    /// More than one is a true ambiguity.
    std::vector<const Symbol*> matches(std::string_view name, Sought sought) const;
    std::span<const Symbol* const> all(Sought sought) const;

    bool is_internal(const Symbol& symbol) const { return internal_.contains(&symbol); }

private:
    /// Kernels, then variables, then functions.
    std::vector<const Symbol*> symbols_;
    std::unordered_set<const Symbol*> internal_;
    std::size_t kernels_;
    std::size_t variables_;
    std::unordered_multimap<std::string_view, const Symbol*> by_symbol_[3];
    std::unordered_map<std::string, std::string_view> aliases_;
    NameIndex::Namespaces namespaces_;
    Lazy<NameIndex> by_name_[3];
};

}  // namespace cuload::detail
