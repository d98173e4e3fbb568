#pragma once

#include <elf.h>

#include <algorithm>
#include <vector>

#include "support/reader.hpp"

namespace cuload::detail {

inline constexpr std::string_view elf_magic = ELFMAG;

struct Section {
    std::string_view name;
    Elf64_Shdr header;
};

struct SymbolTable {
    Reader entries;
    Reader names;

    /// A symbol that is cut short counts, so that reading it fails.
    std::size_t size() const noexcept { return (entries.size() + sizeof(Elf64_Sym) - 1) / sizeof(Elf64_Sym); }
    Elf64_Sym at(std::size_t index) const { return entries.at<Elf64_Sym>(index * sizeof(Elf64_Sym), "a symbol"); }
};

/// Where the later of the two tables of headers ends, which in a cubin is the end of the file.
inline std::size_t end_of_tables(const Elf64_Ehdr& header) noexcept {
    return std::max(header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr),
                    header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
}

/// The headers of a 64-bit little-endian ELF file, checked to lie within it.
class Elf {
public:
    explicit Elf(const Reader& file);

    const Elf64_Ehdr& header() const noexcept { return header_; }
    const std::vector<Section>& sections() const noexcept { return sections_; }
    const Section* find(std::string_view name) const noexcept;
    const Section& section(std::size_t index) const;

    /// Empty for a section that takes no room in the file.
    Reader contents(const Section& section) const;
    SymbolTable symbols() const;
    /// Where the last thing that the headers describe ends.
    std::size_t extent() const noexcept { return extent_; }

private:
    Reader claim(std::uint64_t offset, std::uint64_t size, std::string_view what);
    void read_sections();
    void check_segments();

    Reader file_;
    Elf64_Ehdr header_;
    std::vector<Section> sections_;
    std::size_t extent_ = sizeof(Elf64_Ehdr);
};

}  // namespace cuload::detail
