#include "cache/outlines.hpp"

#include "cache/cache.hpp"
#include "cache/coding.hpp"
#include "image/formats/ptx.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

Digest key_for(const Digest& text, const Limits& limits) {
    Hasher key = cache_key("outline");
    add_to_key(key.add(text), limits);
    return key.digest();
}

/// All that a reader of PTX fills in. `view` takes each part of the text.
void outline_fields(auto& io, auto& outline, const auto& view) {
    const auto plain = [&](auto&... values) { (io.field(values), ...); };
    const auto symbol = [&](auto& each) { plain(each.symbol, each.linkage); };
    const auto variable = [&](auto& each) {
        symbol(each);
        plain(each.space, each.size, each.scalar, each.initial, each.initialised_with_address,
              each.holds_function_pointer, each.alignment);
    };
    const auto kernel = [&](auto& each) {
        symbol(each);
        io.list(each.params, [&](auto& parameter) { plain(parameter.size, parameter.scalar); });
        io.list(each.param_offsets, plain);
        for (auto* const extent : {&each.required_block, &each.max_block, &each.required_cluster})
            io.optional(*extent, [&](auto& size) { plain(size.x, size.y, size.z); });
        plain(each.needs_cluster, each.dynamic_shared, each.grid_sync, each.grid_counts_clusters);
    };
    io.list(outline.statements, [&](auto& each) {
        for (auto* const part : {&each.name, &each.text, &each.declaration, &each.body}) view(*part);
        plain(each.role, each.linkage, each.defined, each.bytes, each.alignment, each.listed, each.is_plain_data);
    });
    plain(outline.calls_indirectly, outline.understood, outline.delimited);
    io.list(outline.read_grid_state, plain);
    io.list(outline.symbols.kernels, kernel);
    io.list(outline.symbols.variables, variable);
    io.list(outline.symbols.functions, symbol);
    io.list(outline.symbols.undefined, symbol);
    io.list(outline.externs, variable);
}

/// The bytes refer to the text by offsets.
std::string encode_outline(const ptx::Outline& outline, std::string_view text) {
    Encoder out;
    outline_fields(out, outline, [&](std::string_view part) {
        out.field(part.empty() ? 0 : part.data() - text.data());
        out.field(part.size());
    });
    return std::move(out.bytes);
}

ptx::Outline decode_outline(const Blob& encoded, std::string_view text) {
    Decoder in{encoded};
    const Reader whole{to_bytes(text), "a cached outline"};
    ptx::Outline outline;
    outline_fields(in, outline, [&](std::string_view& part) {
        const std::size_t start = in.number();
        part = as_text(whole.part(start, in.number(), "a statement").bytes());
    });
    for (std::size_t i = 0; i < outline.statements.size(); ++i) outline.enter_name(i);
    return outline;
}

}  // namespace

void remember_outline(const Image& ptx) {
    const ImageData& data = ptx.data();
    const std::string_view text = data.blob.text();
    if (data.format != Format::ptx || text.size() < worth_remembering || data.is_outlined()) return;
    const Artifact found = cached(key_for(data.digest(), data.limits), true, [&] {
        return Artifact{.code = Blob::copy_of(encode_outline(data.outline(), text))};
    });
    if (found.record.from_cache) data.know(decode_outline(found.code, text));
}

std::optional<Image> find_outlined(const std::string& file, const Limits& limits, unsigned threads) {
    const std::optional<HashedFile> read = read_and_hash(file, worth_remembering, limits.file_bytes, threads);
    const std::optional<Artifact> found = read ? find_cached(key_for(read->digest, limits)) : std::nullopt;
    if (!found) return std::nullopt;
    Image image = make_image(ptx::read_clean(read->contents, printable_line(file), limits));
    image.data().know(read->digest);
    image.data().know(decode_outline(found->code, read->contents.text()));
    return image;
}

}  // namespace cuload::detail
