// The host files of Windows: COFF objects, and the DLLs and executables that are made of them.
#include <array>

#include "image/formats/containers.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

using namespace std::string_view_literals;

struct FileHeader {
    std::uint16_t machine;
    std::uint16_t sections;
    std::uint32_t time;
    std::uint32_t symbol_table;
    std::uint32_t symbols;
    std::uint16_t optional_header_size;
    std::uint16_t flags;
};

struct SectionHeader {
    std::array<char, 8> name;
    std::uint32_t virtual_size;
    std::uint32_t address;
    std::uint32_t stored_size;
    std::uint32_t offset;
    std::array<std::uint32_t, 3> tables;
    std::uint32_t flags;
};

static_assert(sizeof(FileHeader) == 20 && sizeof(SectionHeader) == 40);

constexpr std::uint16_t x86_64 = 0x8664;
constexpr std::uint16_t arm_64 = 0xaa64;
constexpr std::uint32_t holds_data = 0x40;
constexpr std::uint32_t takes_no_room = 0x80;
constexpr std::size_t pe_pointer = 0x3c;
/// With a version after it: 0 for an import, 1 for an object from /GL, and 2 for one from /bigobj.
constexpr std::string_view anonymous_magic = "\0\0\xff\xff"sv;

struct Tables {
    std::uint64_t sections = 0;
    std::uint64_t count = 0;
    /// Where an object keeps the names that have more than 8 characters.
    std::uint64_t strings = 0;
    /// What the addresses in a linked file count from.
    std::optional<std::uint64_t> base{};
};

Tables find_tables(const Reader& file) {
    const std::string_view text = as_text(file.bytes());
    if (text.starts_with(anonymous_magic)) {
        if (file.at<std::uint16_t>(4, "the COFF header") < 2) return {};
        const auto [count, symbol_table, symbols] = file.at<std::array<std::uint32_t, 3>>(44, "the COFF header");
        return {56, count, symbol_table + std::uint64_t{symbols} * 20};
    }
    const bool linked = text.starts_with("MZ");
    const std::uint64_t start = linked ? std::uint64_t{file.at<std::uint32_t>(pe_pointer, "the DOS header")} + 4 : 0;
    const auto header = file.at<FileHeader>(start, "the COFF header");
    const std::uint64_t optional = start + sizeof header;
    return {optional + header.optional_header_size, header.sections,
            header.symbol_table + std::uint64_t{header.symbols} * 18,
            linked ? std::optional{file.at<std::uint64_t>(optional + 24, "the PE header")} : std::nullopt};
}

/// The first 8 characters, which are all that a linked file keeps.
std::string short_name(const SectionHeader& section, const Reader& file, const Tables& tables) {
    const std::string_view name{section.name.data(), section.name.size()};
    const auto offset = name.starts_with('/') ? leading_number<std::uint32_t>(name.substr(1)) : std::nullopt;
    if (!offset || tables.base) return std::string{name};
    return std::string{as_text(file.part(tables.strings + *offset, name.size(), "a section's name").bytes())};
}

}  // namespace

bool is_windows_file(Bytes start) {
    const std::string_view text = as_text(start);
    const Reader file{start, {}};
    if (text.size() < sizeof(FileHeader)) return false;
    if (text.starts_with(anonymous_magic)) return file.at<std::uint16_t>(4) <= 2;
    if (text.starts_with("MZ")) {
        // One that is cut short before its signature still has the zeros that text never has.
        const std::size_t signature = text.size() < pe_pointer + 4 ? text.size() : file.at<std::uint32_t>(pe_pointer);
        return signature + 4 <= text.size() ? text.substr(signature, 4) == "PE\0\0"sv
                                            : signature < 4096 && contains(text, "\0\0"sv);
    }
    const auto header = file.at<FileHeader>(0);
    return (header.machine == x86_64 || header.machine == arm_64) && header.optional_header_size == 0;
}

void Unpacker::add_windows_file(const Blob& blob, const std::string& name) {
    const Reader file{blob.bytes(), name};
    const Tables tables = find_tables(file);
    const Reader table = file.part(tables.sections, tables.count * sizeof(SectionHeader), "the section table");
    const std::size_t first = images.size();
    if (tables.count == 0 && contains(blob.text(), "__cudaRegister")) in_host_lto = true;

    std::vector<std::uint64_t> addresses;
    Bytes fatbins;
    std::uint64_t fatbins_address = 0;
    std::size_t seen = 0;
    for (std::size_t at = 0; at < table.size(); at += sizeof(SectionHeader)) {
        const auto section = table.at<SectionHeader>(at);
        if (section.offset == 0 || (section.flags & takes_no_room) != 0) continue;
        // A linked file pads what it stores.
        Reader data = file.part(section.offset, section.stored_size, "a section");
        if (tables.base && section.virtual_size != 0 && section.virtual_size < data.size())
            data = data.part(0, section.virtual_size, "a section");
        seen += data.size();
        if (seen > 2 * blob.size()) file.damaged("its sections overlap");

        const std::string kind = short_name(section, file, tables);
        const std::size_t before = images.size();
        if (kind == ".nv_fatb" || kind == "__nv_rel") {
            add_fatbins(blob.share(data.bytes()), name);
        } else if (kind == ".nvFatBi") {
            for (const std::size_t place : link_pointers(data)) addresses.push_back(data.at<std::uint64_t>(place));
        } else if (kind == ".hip_fat") {
            passed_over = "its device code is for AMD GPUs";
        } else if ((section.flags & holds_data) != 0) {
            search(blob.share(data.bytes()), Format::fatbin, name);
        } else {
            unclaimed_.push_back(blob.share(data.bytes()));
        }
        for (ImageContent& image : std::span{images}.subspan(before)) image.link_input = kind == "__nv_rel";
        if (kind != ".nv_fatb" || !tables.base) continue;
        fatbins = data.bytes();
        fatbins_address = *tables.base + section.address;
    }

    std::vector<const std::byte*> results;
    results.reserve(addresses.size());
    for (const std::uint64_t address : addresses)
        results.push_back(address - fatbins_address < fatbins.size() ? &fatbins[address - fatbins_address] : nullptr);
    mark_device_links(first, std::move(results));
    finish_host_file(first, name);
}

}  // namespace cuload::detail
