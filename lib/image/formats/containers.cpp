#include "image/formats/containers.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "image/formats/cubin.hpp"
#include "image/formats/fatbin.hpp"
#include "image/formats/ptx.hpp"
#include "platform/memory.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::uint16_t cuda_machine = 190;
constexpr std::uint16_t amd_gpu_machine = 224;

std::uint16_t machine_of(Bytes elf) {
    constexpr std::size_t offset = offsetof(Elf64_Ehdr, e_machine);
    return elf.size() < offset + 2 ? 0 : Reader{elf, {}}.at<std::uint16_t>(offset);
}

Blob tail(const Blob& blob, std::size_t offset) { return blob.share(blob.bytes().subspan(offset)); }

bool is_data(const Section& section) {
    return section.header.sh_type == SHT_PROGBITS && (section.header.sh_flags & SHF_ALLOC) != 0 &&
           (section.header.sh_flags & SHF_EXECINSTR) == 0;
}

/// Where the fatbins that device links made start. One is null where the file does not tell, as an object does not.
std::vector<const std::byte*> device_links(const Elf& elf) {
    const Section* const wrappers = elf.find(".nvFatBinSegment");
    if (wrappers == nullptr) return {};
    std::map<std::uint64_t, std::uint64_t> pointers;
    for (const std::size_t at : link_pointers(elf.contents(*wrappers)))
        pointers[wrappers->header.sh_addr + at] = elf.contents(*wrappers).at<std::uint64_t>(at);
    // Position-independent code may keep a pointer's value only in its relocation.
    if (const Section* const relocations = pointers.empty() ? nullptr : elf.find(".rela.dyn")) {
        const Reader table = elf.contents(*relocations);
        for (std::size_t at = 0; at + sizeof(Elf64_Rela) <= table.size(); at += sizeof(Elf64_Rela)) {
            const auto relocation = table.at<Elf64_Rela>(at);
            if (const auto found = pointers.find(relocation.r_offset); found != pointers.end())
                found->second = static_cast<std::uint64_t>(relocation.r_addend);
        }
    }
    const Section* const fatbins = elf.header().e_type == ET_REL ? nullptr : elf.find(".nv_fatbin");
    const Bytes all = fatbins == nullptr ? Bytes{} : elf.contents(*fatbins).bytes();
    std::vector<const std::byte*> results;
    results.reserve(pointers.size());
    for (const auto& [place, address] : pointers) {
        const std::uint64_t offset = fatbins == nullptr ? 0 : address - fatbins->header.sh_addr;
        results.push_back(offset < all.size() ? &all[offset] : nullptr);
    }
    return results;
}

/// Leaves out the runtimes of C, C++ and CUDA, which hold no kernels.
std::vector<std::string> libraries_needed_by(const Elf& elf) {
    const Section* const dynamic = elf.find(".dynamic");
    if (dynamic == nullptr) return {};
    const Reader table = elf.contents(*dynamic);
    std::vector<std::string> libraries;
    for (std::size_t at = 0; at + sizeof(Elf64_Dyn) <= table.size(); at += sizeof(Elf64_Dyn)) {
        const auto [tag, value] = table.at<std::array<std::uint64_t, 2>>(at);
        if (tag != DT_NEEDED) continue;
        const std::string_view library = elf.contents(elf.section(dynamic->header.sh_link)).string_at(value);
        if (!starts_with_any(library, {"ld-linux", "libc.", "libm.", "libdl.", "librt.", "libpthread.", "libgcc_s.",
                                       "libstdc++.", "libcuda.", "libcudart."}))
            libraries.push_back(excerpt(library));
    }
    return libraries;
}

}  // namespace

bool is_cubin(Bytes elf) { return as_text(elf).starts_with(elf_magic) && machine_of(elf) == cuda_machine; }

std::vector<std::size_t> link_pointers(const Reader& wrappers) {
    // A wrapper has a magic, a version, which is 2 for a device link, and two pointers.
    constexpr std::uint64_t link_wrapper = 0x2'466243b1;
    std::vector<std::size_t> places;
    for (std::size_t at = 0; at + 24 <= wrappers.size(); at += 8) {
        if (wrappers.at<std::uint64_t>(at) == link_wrapper) places.push_back(at + 8);
    }
    return places;
}

void Unpacker::mark_device_links(std::size_t first, std::vector<const std::byte*> results) {
    if (results.empty()) return;
    std::ranges::sort(results);
    const std::span added = std::span{images}.subspan(first);
    const bool only_one = std::ranges::count(added, false, &ImageContent::link_input) == 1;
    for (ImageContent& image : added) {
        image.already_linked = image.link_input;
        image.link_result =
            !image.link_input && (only_one || std::ranges::binary_search(results, image.blob.bytes().data()));
    }
}

void Unpacker::add(ImageContent image) {
    entries_ += std::max<std::size_t>(image.entries.size(), 1);
    enforce_limit(entries_, limits_.entries, image.name, "the number of entries", "entries");
    for (const Entry& entry : image.entries) {
        enforce_limit(entry.size, limits_.entry_bytes, image.name, "an entry's decompressed size", "entry_bytes");
        expanded_bytes_ += entry.size;
        enforce_limit(expanded_bytes_, limits_.expanded_bytes, image.name, "the decompressed size", "expanded_bytes");
    }
    images.push_back(std::move(image));
}

void Unpacker::add_fatbins(const Blob& blob, const std::string& name) {
    const std::string_view text = blob.text();
    for (std::size_t at = text.find_first_not_of('\0'); at != npos; at = text.find_first_not_of('\0', at)) {
        if (!fatbin_magic.starts_with(text.substr(at, fatbin_magic.size()))) {
            Reader{blob.bytes(), name}.damaged(
                fmt::format("{} of other data follow the fatbin, as if files were joined together",
                            counted(text.size() - at, "byte")));
        }
        add(read_fatbin(tail(blob, at), name, limits_));
        at += images.back().blob.size();
    }
}

/// cuFFT, and programs that use bin2c or ld -b binary, keep images among their ordinary data.
void Unpacker::search(const Blob& blob, Format format, const std::string& name) {
    const std::string_view start = format == Format::fatbin ? fatbin_start : elf_64_start;
    const std::string_view text = blob.text();
    std::size_t at = 0;
    std::size_t taken = 0;
    for (int false_alarms = 0; false_alarms < 64 && (at = find_bytes(text, start, at)) != npos;) {
        std::size_t size = start.size();
        try {
            if (format == Format::fatbin || is_cubin(blob.bytes().subspan(at))) {
                ImageContent image =
                    (format == Format::fatbin ? read_fatbin : read_cubin)(tail(blob, at), name, limits_);
                size = image.blob.size();
                if (!image.entries.empty()) add(std::move(image));
                unclaimed_.push_back(blob.share(blob.bytes().subspan(taken, at - taken)));
                taken = at + size;
            }
        } catch (const Error& error) {
            if (error.cause() != Cause::damaged) throw;
            ++false_alarms;
        }
        at += size;
    }
    unclaimed_.push_back(tail(blob, taken));
}

void Unpacker::add_host_file(const Blob& blob, const std::string& name) {
    const Reader file{blob.bytes(), name};
    if (machine_of(blob.bytes()) == amd_gpu_machine) {
        passed_over = "it is code for an AMD GPU";
        return;
    }
    if (file.at<std::uint8_t>(EI_CLASS, "the ELF header") != ELFCLASS64 ||
        file.at<std::uint8_t>(EI_DATA, "the ELF header") != ELFDATA2LSB) {
        passed_over = "it is not for a 64-bit little-endian host";
        return;
    }

    const Elf elf{file};
    const std::size_t first = images.size();
    if (elf.sections().empty()) {
        search(blob, Format::fatbin, name);  // its section headers were stripped
    } else {
        add_sections(blob, elf, name);
        unclaimed_.push_back(tail(blob, elf.extent()));
    }
    mark_device_links(first, device_links(elf));
    finish_host_file(first, name);
    if (images.empty()) needed = libraries_needed_by(elf);
}

void Unpacker::finish_host_file(std::size_t first, const std::string& name) {
    const std::size_t first_loose = images.size();
    for (const Blob& data : std::exchange(unclaimed_, {})) search(data, Format::cubin, name);
    for (const Blob& data : std::exchange(unclaimed_, {})) {
        for (ImageContent& module : ptx::search(data, name, limits_)) add(std::move(module));
    }
    for (ImageContent& image : std::span{images}.subspan(first_loose)) image.loose = true;
    for (ImageContent& image : std::span{images}.subspan(first)) image.in_host_file = true;
}

void Unpacker::add_sections(const Blob& blob, const Elf& elf, const std::string& name) {
    const Reader file{blob.bytes(), name};
    const Section* const comment = elf.find(".comment");
    const bool by_clang = comment != nullptr && elf.find("__nv_module_id") == nullptr &&
                          contains(as_text(elf.contents(*comment).bytes()), "clang version");
    std::size_t seen = 0;
    // The wrappers in .nvFatBinSegment need relocating, so the data that they point at is walked instead.
    for (const Section& section : elf.sections()) {
        const Blob contents = blob.share(elf.contents(section).bytes());
        seen += contents.size();
        if (seen > 2 * blob.size()) file.damaged("its sections overlap");

        const std::size_t first = images.size();
        const bool link_inputs = section.name == "__nv_relfatbin";
        if (section.name == ".nv_fatbin" || link_inputs) {
            add_fatbins(contents, name);
        } else if (section.name == ".llvm.offloading") {
            add_offload_images(contents, name);
            continue;
        } else if (section.name == ".hip_fatbin") {
            passed_over = "its device code is for AMD GPUs";
        } else if (is_data(section)) {
            search(contents, Format::fatbin, name);
        } else if (section.name.starts_with(".gnu.lto_") && contains(contents.text(), "__cudaRegister")) {
            in_host_lto = true;
        } else if (section.header.sh_type == SHT_PROGBITS && !section.name.starts_with(".debug")) {
            unclaimed_.push_back(contents);
        }
        for (ImageContent& image : std::span{images}.subspan(first)) {
            image.link_input = link_inputs;
            if (by_clang) image.producer = Producer::clang;
        }
    }
}

void Unpacker::add_offload_images(const Blob& blob, const std::string& name) {
    const Reader all{blob.bytes(), name};
    const std::string_view text = blob.text();
    for (std::size_t at = text.find_first_not_of('\0'); at != npos; at = text.find_first_not_of('\0', at)) {
        // A header (magic, version, size, entry offset), then an entry whose last two words place the image.
        const Reader package = all.part(at, all.at<std::uint64_t>(at + 8, "an offload header"), "an offload package");
        if (!as_text(package.bytes()).starts_with(offload_magic)) all.damaged("an offload package has no header");
        const Reader entry = package.part(package.at<std::uint64_t>(16), 40, "an offload entry");
        const Blob code =
            blob.share(package.part(entry.at<std::uint64_t>(24), entry.at<std::uint64_t>(32), "an image").bytes());
        at += package.size();

        const std::size_t first = images.size();
        if (is_cubin(code.bytes())) {
            add(read_cubin(code, name, limits_));
        } else if (code.text().starts_with(fatbin_magic)) {
            add_fatbins(code, name);
        } else if (auto ptx = ptx::read(code, name, limits_)) {
            add(*std::move(ptx));
        } else {
            passed_over = "its offload code is LLVM bitcode, which only clang links, or is for another vendor's GPU";
        }
        for (ImageContent& image : std::span{images}.subspan(first)) image.producer = Producer::openmp;
    }
}

}  // namespace cuload::detail
