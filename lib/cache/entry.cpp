#include "cache/entry.hpp"

#include <fmt/core.h>

#include <cstring>
#include <ranges>

#include "image/formats/cubin.hpp"
#include "image/formats/read.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/reader.hpp"

namespace cuload::detail {
namespace {

constexpr std::uint64_t entry_magic = 0x00'64'61'6f'6c'75'63'7f;  // "\x7f" "cuload\0"
constexpr std::uint64_t entry_version = 2;

struct EntryHeader {
    std::uint64_t magic = entry_magic;
    std::uint64_t version = entry_version;
    Digest key{};
    /// Of all that follows the header.
    Digest checksum{};
};

class Encoder {
public:
    void number(std::uint64_t value) { bytes += as_text(std::as_bytes(std::span{&value, 1})); }

    void text(std::string_view value) {
        number(value.size());
        bytes += value;
    }

    void texts(const std::vector<std::string>& values) {
        number(values.size());
        for (const std::string& value : values) text(value);
    }

    std::string bytes = std::string(sizeof(EntryHeader), '\0');
};

class Decoder {
public:
    explicit Decoder(Bytes bytes) : reader_{bytes, "a cache entry"} {}

    std::uint64_t number() { return reader_.at<std::uint64_t>(std::exchange(at_, at_ + 8)); }

    Bytes bytes() {
        const std::uint64_t size = number();
        const Bytes value = reader_.part(at_, size, "a value").bytes();
        at_ += size;
        return value;
    }

    std::string text() { return std::string{as_text(bytes())}; }

    std::vector<std::string> texts() {
        std::vector<std::string> values;
        for (std::uint64_t count = number(); count > 0; --count) values.push_back(text());
        return values;
    }

private:
    Reader reader_;
    std::size_t at_ = sizeof(EntryHeader);
};

Artifact decode_body(const Blob& entry) {
    Decoder in{entry.bytes()};
    Artifact artifact{.code = entry.share(in.bytes())};
    BuildRecord& record = artifact.record;
    record.log = in.text();
    record.warnings = in.texts();
    record.headers = in.texts();
    record.route = in.texts();
    for (std::uint64_t count = in.number(); count > 0; --count) {
        std::string& symbol = record.aliases[in.text()];
        symbol = in.text();
    }
    for (std::uint64_t count = in.number(); count > 0; --count) {
        TypeNote& note = record.types[in.text()];
        for (const std::byte scalar : in.bytes())
            note.scalars.push_back(std::min(static_cast<Scalar>(scalar), Scalar::f64));
        note.holds_function_pointer = in.number() != 0;
        note.alignment = in.number();
        note.file = in.text();
        for (bool* const flag : {&note.dynamic_shared, &note.grid_sync, &note.whole}) *flag = in.number() != 0;
    }
    record.indirect_calls = static_cast<IndirectCalls>(std::min<std::uint64_t>(in.number(), 2));
    for (std::uint64_t count = in.number(); count > 0; --count) {
        Dependency& dependency = artifact.dependencies.emplace_back(Dependency{in.text()});
        if (in.number() != 0) dependency.content = Digest{in.number(), in.number()};
    }
    record.from_cache = true;
    return artifact;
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
    const BuildRecord& record = artifact.record;
    Encoder out;
    out.text(artifact.code.text());  // first, so that it is aligned and can be used where it lies
    out.text(record.log);
    out.texts(record.warnings);
    out.texts(record.headers);
    out.texts(record.route);
    out.number(record.aliases.size());
    for (const auto& [expression, symbol] : record.aliases) {
        out.text(expression);
        out.text(symbol);
    }
    out.number(record.types.size());
    for (const auto& [symbol, note] : record.types) {
        out.text(symbol);
        out.number(note.scalars.size());
        for (const Scalar scalar : note.scalars) out.bytes += static_cast<char>(scalar);
        out.number(note.holds_function_pointer ? 1 : 0);
        out.number(note.alignment);
        out.text(note.file);
        for (const bool flag : {note.dynamic_shared, note.grid_sync, note.whole}) out.number(flag ? 1 : 0);
    }
    out.number(static_cast<std::uint64_t>(record.indirect_calls));
    out.number(artifact.dependencies.size());
    for (const auto& [path, content, stamp] : artifact.dependencies) {
        out.text(path);
        out.number(content ? 1 : 0);
        if (!content) continue;
        out.number(content->low);
        out.number(content->high);
    }

    const EntryHeader header{.key = key, .checksum = hash(to_bytes(out.bytes).subspan(sizeof(EntryHeader)))};
    std::memcpy(out.bytes.data(), &header, sizeof header);
    return std::move(out.bytes);
}

std::optional<Artifact> decode_entry(const Blob& entry, const Digest& key) {
    try {
        const auto header = Reader{entry.bytes(), "a cache entry"}.at<EntryHeader>(0);
        const bool sound = header.magic == entry_magic && header.version == entry_version && header.key == key &&
                           header.checksum == hash(entry.bytes().subspan(sizeof header));
        return sound ? std::optional{decode_body(entry)} : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace cuload::detail
