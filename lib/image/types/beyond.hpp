#pragma once

#include <map>

#include "image/types/dwarf.hpp"

namespace cuload::detail {

/// NVIDIA's compilers write a base as a member, whose name has the class's mangled one in it.
bool is_base(const dwarf::Entry& member) noexcept;
/// A base whose padding is used again is written as a struct of its own, which gets the class's name here too.
std::string class_name(const dwarf::Entry& type);

/// Follows the pointers of a type, also to the classes that derive from what they point at.
class PointerWalk {
public:
    explicit PointerWalk(const dwarf::Entries& entries);

    /// As `TypeFacts::beyond`.
    std::map<std::string, std::uint64_t> from(std::uint64_t type) const;

private:
    /// Without aliases, qualifiers and the dimensions of arrays.
    const dwarf::Entry& element_of(std::uint64_t type) const;
    std::uint64_t number_for(const dwarf::Entry& member) const;

    const dwarf::Entries& entries_;
    std::multimap<std::string, std::uint64_t> heirs_;
};

}  // namespace cuload::detail
