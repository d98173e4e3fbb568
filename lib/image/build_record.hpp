#pragma once

#include <cuload/symbols.hpp>
#include <map>
#include <string>
#include <vector>

namespace cuload::detail {

/// What PTX tells of a symbol that the cubin made from it does not.
struct TypeNote {
    /// A variable's type, or a kernel's parameters.
    std::vector<Scalar> scalars{};
    bool holds_function_pointer = false;
};

using TypeNotes = std::map<std::string, TypeNote, std::less<>>;

/// How an image was made. It is cached with the image, so that a hit equals a miss.
struct BuildRecord {
    std::string log{};
    std::vector<std::string> warnings{};
    std::vector<std::string> headers{};
    /// Template instantiations: the expression that was given, and its symbol.
    std::map<std::string, std::string> aliases{};
    TypeNotes types{};
    bool from_cache = false;

    void note_types(const Symbols& symbols);
    /// Adds what the symbols lack.
    void apply_types(Symbols& symbols) const;
    /// Takes over the record of an image that this one was made from.
    void inherit(const BuildRecord& input);
};

}  // namespace cuload::detail
