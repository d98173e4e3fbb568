#include "cache/entry.hpp"

#include <fmt/core.h>

#include <cstring>
#include <ranges>

#include "cache/coding.hpp"
#include "image/formats/cubin.hpp"
#include "image/formats/read.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

constexpr std::uint64_t entry_magic = 0x00'64'61'6f'6c'75'63'7f;  // "\x7f" "cuload\0"
constexpr std::uint64_t entry_version = 3;

struct EntryHeader {
    std::uint64_t magic = entry_magic;
    std::uint64_t version = entry_version;
    Digest key{};
    /// Of all that follows the header.
    Digest checksum{};
};

/// All that follows the header, in order. `io` is an `Encoder` or a `Decoder`.
void entry_fields(auto& io, auto& artifact) {
    const auto plain = [&](auto&... values) { (io.field(values), ...); };
    auto& record = artifact.record;
    plain(artifact.code, record.log);  // the code is first, so that it is aligned and can be used where it lies
    for (auto* const texts : {&record.warnings, &record.headers}) io.list(*texts, plain);
    io.list(record.route, [&](auto& step) { plain(step.description, step.tool, step.by_driver); });
    io.map(record.aliases, plain);
    io.map(record.types, [&](auto& note) {
        io.list(note.scalars, plain);
        plain(note.holds_function_pointer, note.alignment, note.file, note.dynamic_shared, note.grid_sync, note.whole);
    });
    plain(record.indirect_calls);
    io.list(artifact.dependencies, [&](auto& dependency) {
        plain(dependency.path);
        io.optional(dependency.content, plain);
    });
}

}  // namespace

Image to_image(Artifact artifact, std::string_view name, Producer producer, const Limits& limits,
               std::span<const Image> inputs) {
    ImageContent content = static_cast<const ImageContent&>(read_image(artifact.code, name, {}).data());
    content.producer = producer;
    content.repairs.clear();
    content.limits = limits;
    content.record = std::move(artifact.record);
    for (const Image& input : std::views::reverse(inputs)) content.record.inherit(input.data().record);
    return make_image(std::move(content));
}

Blob whole_cubin(const Blob& output, std::string_view name) try {
    return read_cubin(output, name, {}).blob;
} catch (const Error&) {
    fail(Cause::no_toolkit, fmt::format("ptxas stopped before it had written all of {}", name),
         "check the limits on memory and file size");
}

std::string encode_entry(const Artifact& artifact, const Digest& key) {
    Encoder out{std::string(sizeof(EntryHeader), '\0')};
    entry_fields(out, artifact);
    const EntryHeader header{.key = key, .checksum = hash(to_bytes(out.bytes).subspan(sizeof(EntryHeader)))};
    std::memcpy(out.bytes.data(), &header, sizeof header);
    return std::move(out.bytes);
}

std::optional<Artifact> decode_entry(const Blob& entry, const Digest& key) try {
    Decoder in{entry};
    const auto header = in.reader.next<EntryHeader>();
    const bool sound = header.magic == entry_magic && header.version == entry_version && header.key == key &&
                       header.checksum == hash(entry.bytes().subspan(sizeof header));
    if (!sound) return std::nullopt;
    Artifact artifact{.record = {.from_cache = true}};
    entry_fields(in, artifact);
    return artifact;
} catch (const Error&) {
    return std::nullopt;
}

}  // namespace cuload::detail
