#include "image/formats/image_file.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "image/formats/containers.hpp"
#include "platform/memory.hpp"
#include "support/files.hpp"
#include "support/threads/parallel.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t block_bytes = std::size_t{2} << 20;

struct Extent {
    std::size_t start;
    std::size_t end;
};

bool read_at(const Descriptor& file, void* target, std::size_t bytes, std::size_t offset) {
    return file.read_at(target, bytes, offset) == bytes;
}

/// Where that cannot be told, it may.
bool may_hold_image(const Descriptor& file, const Elf64_Shdr& section) {
    if ((section.sh_flags & SHF_EXECINSTR) != 0 || (section.sh_flags & SHF_ALLOC) == 0) return false;
    std::string window(std::size_t{128} << 10, '\0');
    const auto has = [&](std::string_view magic) { return find_bytes(window, magic) != std::string_view::npos; };
    for (std::size_t at = 0; at < section.sh_size; at += window.size() - fatbin_start.size()) {
        if (!read_at(file, window.data(), std::min(window.size(), section.sh_size - at), section.sh_offset + at))
            return true;
        if (has(fatbin_start) || has(elf_64_start) || has(offload_magic) || has(ptx_mark)) return true;
    }
    return false;
}

struct SectionTable {
    std::vector<Elf64_Shdr> sections{};
    /// Which of them holds their names.
    std::size_t names = 0;
};

/// Empty for a file that is not a host's executable or shared library, or not a sound one.
SectionTable section_table(const Descriptor& file) {
    Elf64_Ehdr header{};
    if (!read_at(file, &header, sizeof header, 0)) return {};
    const Bytes start = std::as_bytes(std::span{&header, 1});
    std::vector<Elf64_Shdr> sections(header.e_shnum);
    const bool linked = header.e_type == ET_DYN || header.e_type == ET_EXEC;
    if (!as_text(start).starts_with(elf_64_start) || is_cubin(start) || !linked ||
        !read_at(file, sections.data(), sections.size() * sizeof(Elf64_Shdr), header.e_shoff))
        return {};
    return {std::move(sections), header.e_shstrndx};
}

/// In order.
std::vector<Extent> skippable(const Descriptor& file, std::size_t size) {
    std::vector<Elf64_Shdr> sections = section_table(file).sections;
    std::erase_if(sections, [&](const Elf64_Shdr& each) {
        return each.sh_type != SHT_PROGBITS || each.sh_size < block_bytes || each.sh_offset > size ||
               each.sh_size > size - each.sh_offset;
    });
    std::ranges::sort(sections, {}, &Elf64_Shdr::sh_offset);
    std::vector<char> needed(sections.size());
    parallel_for(sections.size(), thread_count(0),
                 [&](std::size_t i) { needed[i] = may_hold_image(file, sections[i]) ? 1 : 0; });
    std::vector<Extent> extents;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (needed[i] == 0) extents.push_back({sections[i].sh_offset, sections[i].sh_offset + sections[i].sh_size});
    }
    return extents;
}

}  // namespace

bool registers_device_code(const std::string& path) {
    constexpr char wanted[] = ".nvFatBinSegment";
    const Descriptor file = Descriptor::open(path);
    const SectionTable table = section_table(file);
    return table.names < table.sections.size() &&
           std::ranges::any_of(
               table.sections,
               [&](const Elf64_Shdr& section) {
                   char name[sizeof wanted];
                   return read_at(file, name, sizeof name, table.sections[table.names].sh_offset + section.sh_name) &&
                          std::ranges::equal(name, wanted);
               });
}

Blob read_image_file(const std::string& path, const Limits& limits) {
    const Stamp before = Stamp::of(path);
    const auto size = static_cast<std::size_t>(before.size);
    const bool in_blocks = size > block_bytes && size <= limits.file_bytes && is_file(path);
    const Descriptor file = in_blocks ? Descriptor::open(path) : Descriptor{};
    if (!file) return read_file(path, limits.file_bytes);

    std::vector<Extent> blocks;
    std::size_t at = 0;
    const auto add_up_to = [&](std::size_t end) {
        for (; at < end; at = blocks.back().end)
            blocks.push_back({at, std::min(end, (at / block_bytes + 1) * block_bytes)});
    };
    for (const Extent& skipped : skippable(file, size)) {
        add_up_to(skipped.start);
        at = std::max(at, skipped.end);
    }
    add_up_to(size);

    BlobWriter writer{size};
    std::atomic<bool> whole = true;
    parallel_for(blocks.size(), thread_count(0), [&](std::size_t i) {
        if (!read_at(file, writer.data() + blocks[i].start, blocks[i].end - blocks[i].start, blocks[i].start))
            whole = false;
    });
    return whole && Stamp::of(path) == before ? std::move(writer).finish(size) : read_file(path, limits.file_bytes);
}

}  // namespace cuload::detail
