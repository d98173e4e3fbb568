#pragma once

#include <cuload/limits.hpp>
#include <deque>
#include <optional>
#include <string>
#include <vector>

// As much of DWARF as NVIDIA's compilers use for types in PTX.

namespace cuload::detail::dwarf {

enum class Tag : std::uint16_t {
    array = 0x01,
    class_type = 0x02,
    enumeration = 0x04,
    parameter = 0x05,
    member = 0x0d,
    pointer = 0x0f,
    reference = 0x10,
    structure = 0x13,
    function_type = 0x15,
    alias = 0x16,
    union_type = 0x17,
    base_type = 0x24,
    const_type = 0x26,
    function = 0x2e,
    variable = 0x34,
    volatile_type = 0x35,
    restrict_type = 0x37,
    rvalue_reference = 0x42,
};

enum class Encoding : std::uint8_t { none = 0, boolean = 2, floating = 4, signed_integer = 5, signed_char = 6 };

/// Entries name one another by their offsets, where 0 is none.
struct Entry {
    std::uint64_t offset = 0;
    Tag tag{};
    std::string_view name{};
    std::string_view symbol{};
    std::uint64_t type = 0;
    /// The declaration, or the abstract function or parameter, that has what this one leaves out.
    std::uint64_t origin = 0;
    std::uint64_t size = 0;
    Encoding encoding = Encoding::none;
    /// A member's offset, an array's length or an enumerator's value.
    std::uint64_t value = 0;
    std::uint64_t bits = 0;
    /// Of a bitfield, from the top of a number of `size` bytes.
    std::uint64_t bits_above = 0;
    bool is_declaration = false;
    std::vector<const Entry*> children{};
};

class Entries {
public:
    /// Reads the sections of PTX that was made with -G. Throws `damaged` or `too_large`.
    Entries(std::string_view ptx, std::string_view name, const Limits& limits);
    Entries(const Entries&) = delete;
    Entries& operator=(const Entries&) = delete;
    ~Entries() = default;

    const std::deque<Entry>& all() const noexcept { return entries_; }
    /// Throws `damaged` if there is none.
    const Entry& at(std::uint64_t offset) const;

private:
    std::string info_;
    std::deque<Entry> entries_;
};

}  // namespace cuload::detail::dwarf
