#pragma once

#include <cstdint>
#include <span>

#include "image/types/type.hpp"

// Which arrays a pointer takes.

namespace cuload::detail {

/// What an array of NumPy's kind is made of.
struct ElementType {
    /// As NumPy and PyTorch call it.
    std::string_view dtype;
    /// In C++. Of a complex number, this and the kind are its parts'.
    std::string_view spelling;
    Kind kind;
    std::size_t size;
    /// DLPack's `DLDataTypeCode`.
    std::uint8_t code;

    bool is_complex() const noexcept { return code == 5; }
};

/// Null for one that C++ has no type for.
const ElementType* element_coded(std::uint8_t code, std::size_t bits) noexcept;
/// That of all the scalars in a type. Null if they differ, or if no array holds such.
const ElementType* element_of(const Type& type) noexcept;

/// What a framework says of an array in device memory.
struct ArrayFacts {
    std::uintptr_t address = 0;
    const ElementType* element = nullptr;
    std::size_t count = 0;
    bool is_contiguous = true;
    bool is_read_only = false;
    std::span<const std::int64_t> shape{};
};

/// 0 where the pointer is to the array's very element, and more for a vector of them or for `void`. Empty where it
/// takes other elements.
std::optional<int> conversions(const Type& pointer, const ElementType* element) noexcept;

/// Why the array cannot be given for the pointer, in words that follow the array's name. `spelling` is the pointer's.
std::optional<std::string> array_misfit(const Type& pointer, std::string_view spelling, const ArrayFacts& array);

/// As C++ would declare a thing of that type, with the members of a struct in braces. `name` may be empty.
std::string declaration_of(const Type& type, std::string_view name = {});

}  // namespace cuload::detail
