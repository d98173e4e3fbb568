#pragma once

#include <algorithm>

#include "image/image_data.hpp"

namespace cuload::detail {

enum class Role { kernel, variable, any };

/// Finds symbols by whatever a user would call them.
class Lookup {
public:
    Lookup(const Symbols& symbols, const BuildRecord& record, std::string_view image_name) noexcept
        : symbols_{symbols}, record_{record}, image_name_{image_name} {}
    explicit Lookup(const Image& image) : Lookup{image.symbols(), image.data().record, image.name()} {}

    /// Null on a miss. An ambiguity throws.
    const Symbol* find(std::string_view name, Role role) const;
    const KernelInfo* find_kernel(std::string_view name) const;
    const Variable* find_variable(std::string_view name) const;

    [[noreturn]] void fail_to_find(std::string_view name, Role role) const;

private:
    std::vector<const Symbol*> candidates(Role role) const;
    std::vector<const Symbol*> matches(std::string_view name, Role role) const;

    const Symbols& symbols_;
    const BuildRecord& record_;
    std::string_view image_name_;
};

/// What a symbol has become in another build, whose list is sorted by name: the same symbol or, since those of
/// statics change with their file's contents, the only one with the same source name. Null if there is none.
template <class T>
const T* successor(const T& old, const std::vector<T>& candidates) {
    const auto named = std::ranges::equal_range(candidates, old.name, {}, &T::name);
    const auto same = std::ranges::find(named, old.symbol, &T::symbol);
    if (same != named.end()) return &*same;
    return named.size() == 1 ? &named.front() : nullptr;
}

}  // namespace cuload::detail
