#include "image/formats/cubin.hpp"

#include <algorithm>

#include "image/symbols/symbols.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

// CUDA 12 writes ABI 7 up to sm_90; later GPUs, and all of CUDA 13, get ABI 8.
constexpr int abi_7 = 7;
constexpr int abi_8 = 8;
constexpr std::uint8_t compat_specific = 9;

std::string_view tool_notes(const Elf& elf) {
    const Section* const notes = elf.find(".note.nv.tkinfo");
    return notes == nullptr ? std::string_view{} : as_text(elf.contents(*notes).bytes());
}

bool is_marked_specific(const Elf& elf) {
    const Section* const compat = elf.find(".nv.compat");
    return compat != nullptr && std::ranges::any_of(read_attributes(elf.contents(*compat)), [](const Attribute& each) {
               return each.id == compat_specific && (each.value & 0xff) == 1;
           });
}

Arch read_arch(const Elf& elf) {
    const int abi = elf.header().e_ident[EI_ABIVERSION];
    const std::uint32_t flags = elf.header().e_flags;
    if (abi == abi_7) {
        return Arch{static_cast<int>(flags & 0xff),
                    (flags & 0x800) != 0 ? Arch::Variant::specific : Arch::Variant::plain};
    }
    if (abi != abi_8) return {};  // not ours to judge
    const auto sm = static_cast<int>(flags >> 8 & 0xff);
    if ((flags & 8) != 0 || is_marked_specific(elf)) return Arch{sm, Arch::Variant::specific};
    return Arch{sm,
                contains(tool_notes(elf), fmt::format("sm_{}f", sm)) ? Arch::Variant::family : Arch::Variant::plain};
}

int read_virtual_sm(const Elf& elf) {
    if (elf.header().e_ident[EI_ABIVERSION] == abi_7) return static_cast<int>(elf.header().e_flags >> 16 & 0xff);
    // After the note's header and owner come a version and the SM, in 16 bits each.
    constexpr std::size_t place = 26;
    for (const std::string_view name : {".note.nv.cuinfo", ".note.nv.cuver"}) {
        const Section* const note = elf.find(name);
        if (note != nullptr && elf.contents(*note).size() >= place + 2)
            return elf.contents(*note).at<std::uint16_t>(place);
    }
    return 0;
}

std::optional<Version> read_toolkit(const Elf& elf) {
    if (const auto release = parse_version(after(tool_notes(elf), "release ").substr(0, 8))) return release;
    const std::uint32_t version = elf.header().e_version;  // 122 means 12.2
    if (elf.header().e_ident[EI_ABIVERSION] != abi_7 || version < 50 || version > 999) return std::nullopt;
    return Version{static_cast<int>(version / 10), static_cast<int>(version % 10)};
}

/// The driver follows these references without looking.
void check_references(const Elf& elf, const Reader& file) {
    const SymbolTable symbols = elf.symbols();
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        const Elf64_Sym symbol = symbols.at(i);
        if (symbol.st_name >= symbols.names.size()) file.damaged("a name lies outside its string table");
        if (symbol.st_shndx < SHN_LORESERVE) elf.section(symbol.st_shndx);
    }
}

}  // namespace

std::string_view symbol_names(const ImageContent& cubin) {
    return as_text(Elf{Reader{cubin.blob.bytes(), cubin.name}}.symbols().names.bytes());
}

bool may_take_function_addresses(const ImageContent& cubin) {
    const Elf elf{Reader{cubin.blob.bytes(), cubin.name}};
    // A whole-program build gives each kernel a table of those functions, in a bank that has other uses too.
    const auto is_table = [](const Section& each) { return each.name.starts_with(".nv.constant2"); };
    const Section* const calls = elf.find(".nv.callgraph");
    if (calls == nullptr || std::ranges::any_of(elf.sections(), is_table)) return true;
    // A link lists them between the markers -2 and -3.
    return !contains(as_text(elf.contents(*calls).bytes()), {"\xfe\xff\xff\xff\0\0\0\0\xfd\xff\xff\xff", 12});
}

std::vector<Attribute> read_attributes(const Reader& section) {
    constexpr std::uint8_t sized_format = 4;
    std::vector<Attribute> attributes;
    for (std::size_t offset = 0; offset + 4 <= section.size();) {
        const auto value = section.at<std::uint16_t>(offset + 2);
        const std::size_t length = section.at<std::uint8_t>(offset) == sized_format ? value : 0;
        attributes.push_back(
            {section.at<std::uint8_t>(offset + 1), value, section.part(offset + 4, length, "an attribute")});
        offset += 4 + length;
    }
    return attributes;
}

ImageContent read_cubin(const Blob& blob, std::string_view name, const Limits& limits) {
    const Reader file{blob.bytes(), name};
    if (file.at<std::uint8_t>(EI_CLASS, "the ELF header") == ELFCLASS32) {
        fail(Cause::wrong_architecture, fmt::format("{} is a 32-bit cubin, and the driver runs only 64-bit code", name),
             "rebuild it with nvcc -m64");
    }
    const Elf elf{file};
    check_references(elf, file);
    const std::string_view names = as_text(elf.symbols().names.bytes());
    return {.name = std::string{name},
            .format = Format::cubin,
            .blob = blob.share(blob.bytes().first(elf.extent())).aligned(),
            .entries = {{.kind = Format::cubin, .arch = read_arch(elf), .size = elf.extent()}},
            .limits = limits,
            .toolkit = read_toolkit(elf),
            .written_for = read_virtual_sm(elf),
            .relocatable = elf.header().e_type == ET_REL,
            .has_constructors = contains(names, constructors_kernel),
            .has_pointer_table = contains(names, pointer_table_prefix)};
}

}  // namespace cuload::detail
