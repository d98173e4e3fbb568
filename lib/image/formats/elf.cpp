#include "image/formats/elf.hpp"

#include <algorithm>

namespace cuload::detail {
namespace {

bool takes_room(const Section& section) {
    if (section.header.sh_type == SHT_NOBITS || section.header.sh_type == SHT_NULL) return false;
    // Relocatable cubins give their zero-filled sections types of NVIDIA's own.
    std::string_view name = section.name;
    if (name.starts_with(".nv.merc")) name.remove_prefix(8);
    return name != ".nv.global" && !name.starts_with(".nv.shared") && !name.starts_with(".nv.local") &&
           !name.starts_with(".nv_debug.shared");
}

}  // namespace

Elf::Elf(const Reader& file) : file_{file}, header_{file.at<Elf64_Ehdr>(0, "the ELF header")} {
    read_sections();
    check_segments();
}

Reader Elf::claim(std::uint64_t offset, std::uint64_t size, std::string_view what) {
    const Reader part = file_.part(offset, size, what);
    extent_ = std::max<std::size_t>(extent_, offset + size);
    return part;
}

void Elf::read_sections() {
    if (header_.e_shoff == 0) return;
    if (header_.e_shentsize != sizeof(Elf64_Shdr)) file_.damaged("its section headers have the wrong size");

    // Numbers too large for the ELF header are kept in section 0.
    const auto first = file_.at<Elf64_Shdr>(header_.e_shoff, "the section table");
    const std::size_t count = header_.e_shnum != 0 ? header_.e_shnum : static_cast<std::uint32_t>(first.sh_size);
    const std::size_t names_index = header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx;

    const Reader table = claim(header_.e_shoff, count * sizeof(Elf64_Shdr), "the section table");
    if (names_index >= count) file_.damaged("its section names are missing");
    const auto names_header = table.at<Elf64_Shdr>(names_index * sizeof(Elf64_Shdr));
    const Reader names = claim(names_header.sh_offset, names_header.sh_size, "the table of section names");

    // Names may overlap, but not so often that measuring them takes quadratic time.
    std::size_t name_budget = 16 * file_.size();
    sections_.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        const auto header = table.at<Elf64_Shdr>(i * sizeof(Elf64_Shdr));
        const Section& section = sections_.emplace_back(Section{names.string_at(header.sh_name), header});
        if (section.name.size() > name_budget) file_.damaged("its section names overlap");
        name_budget -= section.name.size();
        if (takes_room(section)) claim(header.sh_offset, header.sh_size, "a section");
    }
}

void Elf::check_segments() {
    if (header_.e_phnum == 0) return;
    if (header_.e_phentsize != sizeof(Elf64_Phdr)) file_.damaged("its program headers have the wrong size");
    const Reader table = claim(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the program header table");
    for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Phdr)) {
        const auto segment = table.at<Elf64_Phdr>(offset);
        if (segment.p_filesz != 0) claim(segment.p_offset, segment.p_filesz, "a segment");
    }
}

const Section* Elf::find(std::string_view name) const noexcept {
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() ? nullptr : &*found;
}

const Section& Elf::section(std::size_t index) const {
    if (index >= sections_.size()) file_.damaged("it refers to a section that it does not have");
    return sections_[index];
}

Reader Elf::contents(const Section& section) const {
    if (!takes_room(section)) return file_.part(0, 0, "a section");
    return file_.part(section.header.sh_offset, section.header.sh_size, "a section");
}

SymbolTable Elf::symbols() const {
    const Section* const table = find(".symtab");
    if (table == nullptr) file_.damaged("it has no symbol table");
    if (table->header.sh_entsize != sizeof(Elf64_Sym)) file_.damaged("its symbols have the wrong size");
    return {contents(*table), contents(section(table->header.sh_link))};
}

}  // namespace cuload::detail
