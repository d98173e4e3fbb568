#include "image/formats/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "image/formats/cubin.hpp"
#include "image/formats/ptx.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"

namespace cuload::detail {
namespace {

struct FatbinHeader {
    std::uint32_t magic;
    std::uint16_t version;
    std::uint16_t header_size;
    std::uint64_t entries_size;
};

struct EntryHeader {
    std::uint16_t kind;
    std::uint16_t version;
    std::uint32_t header_size;
    std::uint64_t padded_size;
    std::uint32_t compressed_size;
    std::uint32_t options_offset;
    std::uint16_t minor;
    std::uint16_t major;
    std::uint32_t sm;
    std::uint32_t source_name_offset;
    std::uint32_t source_name_size;
    std::uint64_t flags;
    std::uint64_t scramble_key;
    std::uint64_t expanded_size;
};

static_assert(sizeof(FatbinHeader) == 16 && sizeof(EntryHeader) == 64);

constexpr std::uint64_t linux_64_flags = 0x11;
constexpr std::uint64_t lz4_flag = 0x2000;
constexpr std::uint64_t zstd_flag = 0x8000;
constexpr std::uint64_t scrambled_flag = 0x10000;
constexpr std::uint64_t specific_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;

Format kind_of(const EntryHeader& header) {
    if (header.kind == 8) return Format::lto;
    if ((header.flags & scrambled_flag) != 0) return Format::unknown;
    if (header.kind == 1) return Format::ptx;
    return header.kind == 2 ? Format::cubin : Format::unknown;
}

Entry describe(const EntryHeader& header) {
    Entry entry{.kind = kind_of(header)};
    Arch::Variant variant = Arch::Variant::plain;
    if ((header.flags & family_flag) != 0) variant = Arch::Variant::family;
    if ((header.flags & specific_flag) != 0) variant = Arch::Variant::specific;
    if (header.sm <= 999) entry.arch = Arch{static_cast<int>(header.sm), variant};
    if (entry.kind == Format::ptx) entry.ptx_version = {header.major, header.minor};
    if ((header.flags & lz4_flag) != 0) entry.compression = Compression::lz4;
    if ((header.flags & zstd_flag) != 0) entry.compression = Compression::zstd;
    entry.size = entry.compression == Compression::none ? header.padded_size : header.expanded_size;
    return entry;
}

/// A cubin's entry may have a copy of its `.nv.compat`. For tile code only that says that it is for one GPU alone.
bool is_specific_by_records(const Reader& entry, const EntryHeader& header) {
    if (header.options_offset == 0 || std::size_t{header.options_offset} + 8 > entry.size()) return false;
    const auto offset = entry.at<std::uint32_t>(header.options_offset);
    // After a NUL, the first record has format 2, attribute 9 and the value 1.
    constexpr std::string_view specific{"\0\x02\x09\x01", 4};
    return offset <= entry.size() && as_text(entry.bytes()).substr(offset).starts_with(specific);
}

Blob expand(const ImageContent& fatbin, std::size_t index) {
    const Entry& entry = fatbin.entries[index];
    const Bytes payload = fatbin.places[index].payload;
    if (entry.compression == Compression::none) return fatbin.blob.share(payload);

    enforce_limit(entry.size, fatbin.limits.entry_bytes, fatbin.name, "an entry's decompressed size", "entry_bytes");
    BlobWriter writer{entry.size};
    const char* const source = as_text(payload).data();
    std::size_t size = SIZE_MAX;
    if (entry.compression == Compression::zstd) {
        size = ZSTD_decompress(writer.data(), entry.size, source, payload.size());
    } else if (entry.size <= INT_MAX && payload.size() <= INT_MAX) {
        size = static_cast<std::size_t>(
            LZ4_decompress_safe(source, writer.data(), static_cast<int>(payload.size()), static_cast<int>(entry.size)));
    }
    if (size > entry.size) {  // which every error code of both libraries is
        Reader{payload, fatbin.name}.damaged(
            fmt::format("its {} entry for {} does not decompress", to_string(entry.kind), entry.arch.str()));
    }
    return std::move(writer).finish(size);
}

ImageContent lone_entry(const ImageContent& fatbin, std::size_t index) {
    if (fatbin.entries.size() == 1) return fatbin;
    const std::string_view whole = as_text(fatbin.places[index].whole);
    auto header = Reader{fatbin.blob.bytes(), fatbin.name}.at<FatbinHeader>(0);
    header.header_size = sizeof header;
    header.entries_size = whole.size();
    std::string bytes{as_text(std::as_bytes(std::span{&header, 1}))};
    return read_fatbin(Blob::copy_of(bytes.append(whole)), fatbin.name, fatbin.limits);
}

std::string ptxas_options_of(const Reader& entry) {
    const auto header = entry.at<EntryHeader>(0);
    if (header.options_offset == 0) return {};
    const auto [offset, size] = entry.at<std::array<std::uint32_t, 2>>(header.options_offset, "an entry's options");
    return std::string{as_text(entry.part(offset, size, "an entry's options").bytes())};
}

ImageContent read_entry(const ImageContent& fatbin, std::size_t index) {
    const Format kind = fatbin.entries[index].kind;
    if (kind != Format::ptx && kind != Format::cubin) return lone_entry(fatbin, index);

    const Blob blob = expand(fatbin, index);
    if (kind == Format::cubin && blob.text().starts_with(elf_magic))
        return read_cubin(blob, fatbin.name, fatbin.limits);
    if (auto text = kind == Format::ptx ? ptx::read(blob, fatbin.name, fatbin.limits) : std::nullopt) {
        text->ptxas_options = ptxas_options_of({fatbin.places[index].whole, fatbin.name});
        return *std::move(text);
    }
    Reader{blob.bytes(), fatbin.name}.damaged(fmt::format("its {} entry holds something else", to_string(kind)));
}

}  // namespace

ImageContent read_fatbin(const Blob& blob, std::string_view name, const Limits& limits) {
    const Reader file{blob.bytes(), name};
    const auto header = file.at<FatbinHeader>(0, "the fatbin header");
    if (header.header_size < sizeof header) file.damaged("its fatbin header is too short");
    const std::size_t size =
        header.header_size + file.part(header.header_size, header.entries_size, "the fatbin").size();

    ImageContent fatbin{.name = std::string{name},
                        .format = Format::fatbin,
                        .blob = blob.share(blob.bytes().first(size)).aligned(),
                        .limits = limits};
    const Reader all{fatbin.blob.bytes(), name};
    if (header.version != 1) {
        fatbin.entries.push_back({.size = size});
        fatbin.places.push_back({all.bytes(), all.bytes()});
        return fatbin;
    }

    for (std::size_t offset = header.header_size; offset < size;) {
        const auto raw = all.at<EntryHeader>(offset, "an entry's header");
        if (raw.header_size < sizeof raw) file.damaged("an entry's header is too short");
        Reader payload = all.part(offset + raw.header_size, raw.padded_size, "an entry");
        const Bytes whole = all.bytes().subspan(offset, raw.header_size + payload.size());
        Entry entry = describe(raw);
        if (entry.kind == Format::cubin && is_specific_by_records({whole.first(raw.header_size), name}, raw))
            entry.arch = Arch{entry.arch.sm(), Arch::Variant::specific};
        if (entry.compression != Compression::none) payload = payload.part(0, raw.compressed_size, "compressed data");

        enforce_limit(fatbin.entries.size() + 1, limits.entries, name, "the number of entries", "entries");
        fatbin.entries.push_back(entry);
        fatbin.places.push_back({whole, payload.bytes()});
        offset += whole.size();
    }
    return fatbin;
}

Blob write_fatbin(std::span<const Image> images) {
    const auto bytes_of = [](const auto& header) { return std::string{as_text(std::as_bytes(std::span{&header, 1}))}; };
    std::string entries;
    for (const Image& image : images) {
        for (const EntryPlace& place : image.data().places) entries += as_text(place.whole);
        if (image.format() == Format::fatbin) continue;
        if (const bool lto = image.format() == Format::lto; lto || image.format() == Format::unknown) {
            fail(Cause::invalid_argument,
                 fmt::format("{} is raw {}, which cuload cannot put in a fatbin", image.name(),
                             lto ? "LTO-IR" : "Tile IR"),
                 lto ? "build it with nvcc -fatbin -dlto" : "build it with nvcc -tilefatbin");
        }
        const Entry& entry = image.entries().front();
        const bool ptx = entry.kind == Format::ptx;
        const Version version =
            ptx ? entry.ptx_version : Version{1, std::to_integer<int>(image.bytes()[EI_ABIVERSION])};
        std::string payload{image.data().blob.text()};
        payload.resize((payload.size() + (ptx ? 1 : 0) + 7) / 8 * 8);
        constexpr std::uint64_t variant_flags[] = {0, family_flag, specific_flag};
        EntryHeader header{};
        header.kind = ptx ? 1 : 2;
        header.version = 0x0101;
        // PTX has a place and a size for ptxas's options, without which cuobjdump refuses the file.
        const std::string& words = image.data().ptxas_options;
        const std::array<std::uint32_t, 2> place{sizeof header + 8, static_cast<std::uint32_t>(words.size())};
        std::string options = bytes_of(place) + words;
        options.resize(ptx ? round_up(options.size() + 1, 8) : 0);
        header.options_offset = ptx ? sizeof header : 0;
        header.header_size = static_cast<std::uint32_t>(sizeof header + options.size());
        header.padded_size = payload.size();
        header.minor = static_cast<std::uint16_t>(version.minor);
        header.major = static_cast<std::uint16_t>(version.major);
        header.sm = static_cast<std::uint32_t>(entry.arch.sm());
        header.flags = linux_64_flags | variant_flags[static_cast<std::size_t>(entry.arch.variant())];
        entries.append(bytes_of(header)).append(options).append(payload);
    }
    return Blob::copy_of(bytes_of(FatbinHeader{0xba55ed50, 1, sizeof(FatbinHeader), entries.size()}) + entries);
}

ImageContent extract_entry(const ImageContent& fatbin, std::size_t index) {
    ImageContent entry = read_entry(fatbin, index);
    entry.producer = fatbin.producer;
    entry.in_host_file = fatbin.in_host_file;
    entry.record = fatbin.record;
    return entry;
}

Blob bytes_for_driver(const Image& code) {
    // Whether it is linked is for the caller to decide.
    std::string options = replace_all(code.data().ptxas_options, "--compile-only", "");
    if (trim(options).empty()) return code.data().blob;
    ImageContent content = static_cast<const ImageContent&>(code.data());
    content.ptxas_options = std::move(options);
    return write_fatbin({{make_image(std::move(content))}});
}

unsigned extracting_threads() { return std::min(thread_count(0), 4U); }

}  // namespace cuload::detail
