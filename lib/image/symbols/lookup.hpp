#pragma once

#include <algorithm>

#include "image/image_data.hpp"

namespace cuload::detail {

/// Finds one symbol, and explains a miss or an ambiguity.
class Lookup {
public:
    /// `image` is what the symbols are from, for the messages.
    Lookup(const SymbolIndex& index, const Image& image) noexcept : index_{index}, image_{image.data()} {}
    explicit Lookup(const Image& image) : Lookup{image.data().index(), image} {}

    /// Null on a miss. An ambiguity throws.
    const Symbol* find(std::string_view name, Sought sought) const;
    const KernelInfo* find_kernel(std::string_view name) const;
    const Variable* find_variable(std::string_view name) const;

    [[noreturn]] void fail_to_find(std::string_view name, Sought sought) const;

    /// The user's own symbols that `name` could be a slip for, the likeliest first.
    std::vector<std::string> nearest(std::string_view name, Sought sought) const;

private:
    std::vector<const Symbol*> users_own(Sought sought) const;
    const SymbolIndex& index_;
    const ImageData& image_;
};

/// What a symbol has become in another build, or null. Both lists are sorted by name. The symbols of statics change
/// with their file's contents, so it goes by the closest likeness that only one on each side has.
template <class T>
const T* successor(const T& old, const std::vector<T>& before, const std::vector<T>& after) {
    const auto was = std::ranges::equal_range(before, old.name, {}, &T::name);
    const auto now = std::ranges::equal_range(after, old.name, {}, &T::name);
    enum class Alike { symbol, file, name };
    for (const Alike by : {Alike::symbol, Alike::file, Alike::name}) {
        const auto alike = [&](const T& each) {
            return by == Alike::name || (each.file == old.file && (by == Alike::file || each.symbol == old.symbol));
        };
        if (std::ranges::count_if(was, alike) == 1 && std::ranges::count_if(now, alike) == 1)
            return &*std::ranges::find_if(now, alike);
    }
    return nullptr;
}

/// A name that tells the symbol from the others of its list, which is sorted by name, and that a lookup takes.
template <class T>
std::string distinct_name(const T& symbol, const std::vector<T>& all) {
    const auto namesakes = std::ranges::equal_range(all, symbol.name, {}, &T::name);
    if (namesakes.size() == 1) return symbol.name;
    const bool by_file = !symbol.file.empty() && std::ranges::count(namesakes, symbol.file, &T::file) == 1;
    return by_file ? symbol.file + ':' + symbol.name : symbol.symbol;
}

}  // namespace cuload::detail
