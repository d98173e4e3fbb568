#pragma once

#include "image/formats/elf.hpp"
#include "image/image_data.hpp"

namespace cuload::detail {

inline constexpr std::string_view archive_magic = "!<arch>\n";
inline constexpr std::string_view debian_magic = "!<arch>\ndebian-binary";
inline constexpr std::string_view offload_magic = "\x10\xff\x10\xad";

/// What to search for, to find a fatbin, a cubin or PTX among other data.
inline constexpr std::string_view fatbin_start{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};
inline constexpr std::string_view elf_64_start = ELFMAG "\x02\x01\x01";
inline constexpr std::string_view ptx_mark = ".target";

/// Whether an ELF file is for the GPU, as opposed to a host file that may have device code inside.
bool is_cubin(Bytes elf);

/// Whether a file that starts so is a DLL, an executable or an object of Windows.
bool is_windows_file(Bytes start);

/// In the section of fatbin wrappers, the offsets of the pointers to what device links made.
std::vector<std::size_t> link_pointers(const Reader& wrappers);

/// Collects the images in one file, however they are wrapped, and holds the file to its limits.
class Unpacker {
public:
    explicit Unpacker(const Limits& limits) : limits_{limits} {}

    /// One fatbin, or several one after another with perhaps zeros between.
    void add_fatbins(const Blob& blob, const std::string& name);
    /// An object, shared library or executable.
    void add_host_file(const Blob& blob, const std::string& name);
    void add_windows_file(const Blob& blob, const std::string& name);
    void add_archive(const Blob& blob, const std::string& name, std::size_t depth = 1);
    /// What clang's OpenMP offloading writes.
    void add_offload_images(const Blob& blob, const std::string& name);

    std::vector<ImageContent> images;
    /// Why device code that was seen could not be taken, for when nothing else is found.
    std::string passed_over;
    bool in_host_lto = false;
    /// The shared libraries that a host file needs.
    std::vector<std::string> needed;

private:
    void add(ImageContent image);
    void add_sections(const Blob& blob, const Elf& elf, const std::string& name);
    /// Adds what is loose in `unclaimed_`, and marks the images from `first` on as a host file's.
    void finish_host_file(std::size_t first, const std::string& name);
    /// Tells the images from `first` on of the device links in their host file, whose results start at these places.
    void mark_device_links(std::size_t first, std::vector<const std::byte*> results);
    /// Takes each image of this format that lies among other data, and leaves the rest in `unclaimed_`.
    void search(const Blob& blob, Format format, const std::string& name);

    Limits limits_;
    std::vector<Blob> unclaimed_;
    std::size_t entries_ = 0;
    std::size_t expanded_bytes_ = 0;
};

}  // namespace cuload::detail
