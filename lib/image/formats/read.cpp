#include "image/formats/read.hpp"

#include <algorithm>

#include "image/formats/containers.hpp"
#include "image/formats/cubin.hpp"
#include "image/formats/fatbin.hpp"
#include "image/formats/impostors.hpp"
#include "image/formats/lto.hpp"
#include "image/formats/ptx.hpp"
#include "image/formats/zstd.hpp"
#include "image/ptx/lexer.hpp"
#include "image/select.hpp"
#include "image/symbols/search.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view tile_magic{"\x7fTileIR\0", 8};

/// Binary data has line feeds by chance, but not a carriage return before every one.
void refuse_text_mode(std::string_view data, std::string_view name) {
    // The DOS stub of a Windows file has a CR LF of its own.
    if (data.starts_with("MZ") && !contains(data, "\r\r\r\n")) return;
    std::size_t count = 0;
    for (std::size_t at = data.find('\n'); at != npos; at = data.find('\n', at + 1), ++count) {
        if (at == 0 || data[at - 1] != '\r') return;
    }
    if (count == 0) return;
    fail(Cause::damaged,
         fmt::format("{} is damaged: it was written in text mode, which turned {} into CR LF line ends", name,
                     counted(count, "line feed")),
         "write it with \"wb\" or std::ios::binary, and mark it binary in .gitattributes");
}

/// CuPy takes a cubin for a C string, and drops its last byte. That is the top of a 64-bit number in a table of
/// headers, and always zero.
bool lacks_last_byte(const Blob& cubin) {
    if (cubin.size() < sizeof(Elf64_Ehdr)) return false;
    return cubin.size() + 1 == end_of_tables(Reader{cubin.bytes(), {}}.at<Elf64_Ehdr>(0));
}

/// A file of CuPy's cache starts with the 40 digits of a checksum.
std::optional<Blob> without_checksum(const Blob& blob) {
    constexpr std::size_t digits = 40;
    if (blob.text().substr(0, digits + 1).find_first_not_of("0123456789abcdef") != digits) return std::nullopt;
    const Blob rest = blob.share(blob.bytes().subspan(digits));
    return is_cubin(rest.bytes()) || rest.text().starts_with("//") ? std::optional{rest} : std::nullopt;
}

ImageContent read_lone_cubin(const Blob& blob, const std::string& name, const Limits& limits) {
    if (lacks_last_byte(blob)) {
        ImageContent cubin = read_cubin(Blob::copy_of(std::string{blob.text()} + '\0'), name, limits);
        cubin.repairs.emplace_back("lost its last byte, a zero, as CuPy's cubins do");
        return cubin;
    }
    ImageContent cubin = read_cubin(blob, name, limits);
    const std::string_view rest = blob.text().substr(cubin.blob.size());
    if (!rest.empty()) refuse_text_mode(blob.text(), name);
    if (contains(rest, elf_magic) || contains(rest, fatbin_magic) || contains(rest, ".version")) {
        fail(Cause::damaged,
             fmt::format(
                 "{} is several images joined together; the driver would load the first {} bytes and drop the rest",
                 name, cubin.blob.size()),
             "load them one by one, or compile with -rdc=true and link them");
    }
    return cubin;
}

std::vector<ImageContent> read_binary(const Blob& blob, const std::string& name, const Limits& limits) {
    const std::string_view data = blob.text();
    if (is_cubin(blob.bytes())) return {read_lone_cubin(blob, name, limits)};
    if (data.starts_with(lto_magic)) return {read_lto(blob, name, limits)};
    if (data.starts_with(tile_magic))
        return {{.name = name, .blob = blob.aligned(), .entries = {{.size = blob.size()}}, .limits = limits}};

    Unpacker unpacker{limits};
    if (data.starts_with(fatbin_magic)) {
        unpacker.add_fatbins(blob, name);
    } else if (data.starts_with(elf_magic)) {
        unpacker.add_host_file(blob, name);
    } else if (data.starts_with(archive_magic) && !data.starts_with(debian_magic)) {
        unpacker.add_archive(blob, name);
    } else if (is_windows_file(blob.bytes())) {
        unpacker.add_windows_file(blob, name);
    } else if (data.starts_with(offload_magic)) {
        unpacker.add_offload_images(blob, name);
    } else if (data.starts_with("!<arch>\r\n")) {
        refuse_text_mode(data, name);
    } else {
        return {};
    }
    if (unpacker.images.empty() && unpacker.in_host_lto) {
        fail(Cause::not_an_image,
             fmt::format("{} was compiled with -flto or /GL, which keeps its data, and any device code, in the host "
                         "compiler's own form",
                         name),
             "drop that option for this file, add -ffat-lto-objects, or give the linked library or executable");
    }
    if (unpacker.images.empty() && !unpacker.passed_over.empty()) {
        fail(Cause::not_an_image,
             fmt::format("{} is a host file with no CUDA device code in it: {}", name, unpacker.passed_over),
             "look for a 64-bit build of it that was made with CUDA, for NVIDIA's GPUs");
    }
    if (unpacker.images.empty())
        refuse_unseen(name + " is a host file with no CUDA device code that cuload can see", unpacker.needed);
    return std::move(unpacker.images);
}

bool is_loose(const Image& image) { return image.data().loose; }

std::string summary(const Image& image) {
    std::vector<std::string> names;
    const auto add = [&](const auto& symbols) {
        for (const Symbol& symbol : symbols) {
            if (names.size() < 3) names.push_back(excerpt(symbol.name.substr(0, 60)));
        }
    };
    const Image sample = image.entries().empty() ? image : image.extract(0);
    add(sample.kernels());
    add(sample.variables());
    add(sample.functions());
    return join(names, ", ");
}

[[noreturn]] void refuse_several(const std::vector<Image>& all, const std::vector<Image>& several,
                                 std::string_view name) {
    constexpr std::size_t most_listed = 8;
    std::string message = fmt::format("{} holds several images, and none was chosen:", name);
    message += listed(several, most_listed, [&](const Image& image) {
        const auto at = std::ranges::find_if(all, [&](const Image& each) { return &each.data() == &image.data(); });
        return fmt::format("image {}: {}", at - all.begin(), summary(image));
    });
    if (several.size() > most_listed) message += fmt::format("\n  and more, {} in all", all.size());
    fail(Cause::ambiguous, message,
         "choose one by a kernel's name (kernels, --kernel or --require) or by its number (image, --image N); or take "
         "them all, with check_all "
         "(check --all), Image::all_from_file or a Linker");
}

std::vector<Image> significant_images(const std::vector<Image>& images, std::size_t enough) {
    if (images.size() == 1) return images;
    std::vector<Image> kept;
    for (const Image& image : images) {
        if (kept.size() < enough && !image.data().loose && !image.data().already_linked && !is_hollow(image))
            kept.push_back(image);
    }
    if (kept.empty()) std::ranges::copy_if(images, std::back_inserter(kept), is_loose);
    if (kept.empty()) kept.push_back(images.front());
    return kept;
}

}  // namespace

void refuse_unseen(std::string_view what, const std::vector<std::string>& needed) {
    constexpr std::size_t most_listed = 12;
    std::string message = fmt::format(
        "{}\nit cannot see code that is kept compressed or encrypted, is compiled at run time, or comes from elsewhere",
        what);
    std::string hint = "start the program with cuload exec -- PROGRAM, which sees each load as it happens";
    if (!needed.empty()) {
        message += ", such as the libraries that this needs:" + listed(needed, most_listed, std::identity{});
        hint = "check the folder that has those libraries, which ldd shows; or " + hint;
    }
    fail(Cause::not_an_image, message, hint);
}

Image choose_image(const std::vector<Image>& all, std::string_view name, const ReadOptions& options) {
    if (options.image) {
        if (*options.image < all.size()) return all[*options.image];
        fail(Cause::out_of_range,
             fmt::format("{} has no image {}: it holds {}", name, *options.image, counted(all.size(), "image")),
             "images count from 0; cuload inspect lists them");
    }
    constexpr std::size_t enough_to_refuse = 9;
    const std::vector<Image> candidates = significant_images(all, enough_to_refuse);
    if (candidates.size() > 1) refuse_several(all, candidates, name);
    return candidates.front();
}

std::vector<Image> read_images(const Blob& given, std::string_view raw_name, const Limits& limits) {
    const std::string name = printable_line(raw_name);
    enforce_limit(given.size(), limits.file_bytes, name, "the size in bytes", "file_bytes");
    const Blob blob =
        is_zstd(given.text()) ? decompress_file(given, name, limits) : without_checksum(given).value_or(given);

    std::vector<ImageContent> found;
    try {
        found = read_binary(blob, name, limits);
    } catch (const Error& error) {
        if (error.cause() == Cause::damaged || error.cause() == Cause::too_large) refuse_text_mode(blob.text(), name);
        throw;
    }
    if (found.empty()) {
        std::optional<ImageContent> text = ptx::read(blob, name, limits);
        if (!text) refuse_impostor(blob.bytes(), name);
        found.push_back(*std::move(text));
    }

    std::vector<Image> images;
    images.reserve(found.size());
    std::vector<Image> link_inputs;
    for (ImageContent& content : found) {
        images.push_back(content.link_result ? make_image({}) : make_image(std::move(content)));
        if (images.back().data().link_input) link_inputs.push_back(images.back());
    }
    const auto shared = std::make_shared<const std::vector<Image>>(std::move(link_inputs));
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (!found[i].link_result) continue;
        found[i].link_inputs = shared;
        images[i] = make_image(std::move(found[i]));
    }
    return images;
}

bool starts_like_image(const Blob& start) {
    const auto [decoded, encoding] = decode_text(start);
    const std::string_view text = decoded.text();
    if (encoding.empty() && text.substr(0, 64).find('\0') != npos) return true;
    return starts_with_any(text, {archive_magic, "version https://git-lfs"}) || ptx::Lexer{text}.peek() == ".version";
}

Signature signature_of(const std::string& path) {
    Blob start = read_start(path, std::size_t{4} << 10).value_or(Blob{});
    // No less than a whole block of zstd can be decompressed.
    if (is_zstd(start.text()))
        start = Blob::copy_of(decompress_start(read_start(path, std::size_t{256} << 10).value_or(Blob{}).bytes()));
    const std::string_view text = start.text();
    if (text.empty() || text.starts_with("version https://git-lfs")) return Signature::placeholder;
    if (starts_with_any(text, {"PK\x03\x04", "!<thin>\n"})) return Signature::archive;
    if (text.starts_with("Ptex")) return Signature::texture;
    const Blob words = Blob::copy_of(text.substr(0, text.find('\0')));
    const bool is_code =
        starts_with_any(text, {elf_magic, fatbin_magic, archive_magic, lto_magic, offload_magic, tile_magic}) ||
        is_windows_file(start.bytes()) || without_checksum(start) ||
        (ptx::Lexer{words.text()}.peek() == ".version" && contains(text, ".target"));
    return is_code ? Signature::code : Signature::other;
}

std::vector<Image> significant_images(const std::vector<Image>& images) {
    return significant_images(images, images.size());
}

Image read_image(const Blob& blob, std::string_view name, const ReadOptions& options) {
    return choose_image(read_images(blob, name, options.limits), name, options);
}

std::vector<Image> read_program(const Blob& blob, std::string_view name, const ReadOptions& options,
                                std::span<const std::string> names, Arch gpu) {
    const std::vector<Image> all = read_images(blob, name, options.limits);
    const auto awaits_link = [](const Image& image) { return image.data().link_input && !image.data().already_linked; };
    if (!options.image && std::ranges::any_of(all, awaits_link) &&
        std::ranges::all_of(all, [&](const Image& image) { return awaits_link(image) || is_loose(image); }))
        return significant_images(all);
    const bool has_loose = all.size() > 1 && std::ranges::any_of(all, is_loose);
    if (options.image || names.empty() || (!has_loose && significant_images(all, 2).size() == 1))
        return {choose_image(all, name, options)};
    // A copy, so that a module does not keep the whole library in memory.
    const ImageData& named = all[image_named_by(all, names, gpu)].data();
    ImageContent copy = static_cast<const ImageContent&>(
        read_image(Blob::copy_of(named.blob.bytes()), named.name, {.limits = options.limits}).data());
    copy.producer = named.producer;
    copy.in_host_file = named.in_host_file;
    copy.chosen_by_name = true;
    if (best_first(copy.entries, {gpu}, Purpose::load).empty()) copy.link_inputs = named.link_inputs;
    return {make_image(std::move(copy))};
}

}  // namespace cuload::detail
