#include "image/formats/containers.hpp"
#include "image/formats/cubin.hpp"
#include "image/formats/fatbin.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

// A member's header is text: a name in 16 columns, the size in 10 from column 48, and a closing mark.
constexpr std::size_t header_size = 60;

/// The symbol index holds member offsets, which expose an archive that was cut between two members.
void check_index(const Reader& index, const Reader& archive) {
    if (index.size() == 0) return;
    const std::uint32_t count = __builtin_bswap32(index.at<std::uint32_t>(0, "the symbol index"));
    if (count == 0) return;
    const std::uint32_t last = __builtin_bswap32(index.at<std::uint32_t>(std::uint64_t{count} * 4, "the symbol index"));
    archive.part(last, header_size, "a member");
}

}  // namespace

void Unpacker::add_archive(const Blob& blob, const std::string& name, std::size_t depth) {
    enforce_limit(depth, limits_.nesting, name, "the nesting of archives", "nesting");
    const Reader archive{blob.bytes(), name};
    std::string_view long_names;
    bool indexed = false;

    for (std::size_t at = archive_magic.size(); at < archive.size();) {
        const std::string_view header = as_text(archive.part(at, header_size, "a member's header").bytes());
        const auto size = whole_number<std::size_t>(trim(header.substr(48, 10)));
        if (!size || !header.ends_with("`\n")) archive.damaged("a member's header is malformed");
        Reader data = archive.part(at + header_size, *size, "a member");
        at += header_size + *size + *size % 2;

        std::string_view member = trim(header.substr(0, 16));
        // Microsoft's librarian writes a second index, in a form of its own.
        if (member == "/" && !std::exchange(indexed, true)) check_index(data, archive);
        if (member == "//") long_names = as_text(data.bytes());
        if (member == "/" || member == "//" || member == "/SYM64/") continue;

        if (const auto offset = whole_number<std::size_t>(after(member, "/")); offset && member.starts_with('/')) {
            member = long_names.substr(std::min(*offset, long_names.size()), 256);
            member = member.substr(0, member.find_first_of(std::string_view{"\n\0", 2}));
        } else if (offset && member.starts_with("#1/")) {  // BSD: the name leads the data
            member = as_text(data.part(0, *offset, "a member's name").bytes());
            member = member.substr(0, member.find('\0'));
            data = data.part(*offset, data.size() - *offset, "a member");
        }
        if (member.ends_with('/')) member.remove_suffix(1);

        const std::string full_name = fmt::format("{}({})", name, excerpt(member));
        const Blob contents = blob.share(data.bytes());
        if (is_cubin(contents.bytes())) {
            add(read_cubin(contents, full_name, limits_));
        } else if (contents.text().starts_with(elf_magic)) {
            add_host_file(contents, full_name);
        } else if (contents.text().starts_with(fatbin_magic)) {
            add_fatbins(contents, full_name);
        } else if (contents.text().starts_with(archive_magic)) {
            add_archive(contents, full_name, depth + 1);
        } else if (is_windows_file(contents.bytes())) {
            add_windows_file(contents, full_name);
        }
    }
}

}  // namespace cuload::detail
