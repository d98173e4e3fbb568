#include "cache/pieces.hpp"

#include "cache/cache.hpp"
#include "cache/coding.hpp"
#include "cache/outlines.hpp"

namespace cuload::detail {
namespace {

void piece_fields(auto& io, auto& piece) {
    const auto plain = [&](auto&... values) { (io.field(values), ...); };
    plain(piece.text, piece.pointers.name);
    io.list(piece.pointers.symbols, plain);
    io.list(piece.copies, [&](auto& copy) { plain(copy.symbol, copy.local_symbol, copy.bytes); });
}

}  // namespace

RememberedPieces::RememberedPieces(std::shared_ptr<const Partition> partition, const std::vector<std::string>& imported,
                                   bool enabled)
    : partition_{std::move(partition)}, has_own_(partition_->image().data().graph().size()) {
    const ImageData& ptx = partition_->image().data();
    if (!enabled || ptx.blob.size() < worth_remembering) return;
    Hasher key = cache_key("piece");
    key.add(ptx.late_kernels.empty() ? 0 : 1);  // they widen the alignment of variables
    add_to_key(key.add(ptx.digest()), imported);
    module_ = key.digest();
}

Digest RememberedPieces::key_of(Partition::Id id) const {
    return Hasher{}.add(module_.value()).add(static_cast<std::int64_t>(id)).digest();
}

Partition::Id RememberedPieces::home_of(std::string_view symbol) const {
    const ptx::Outline& outline = partition_->image().data().outline();
    const auto found = outline.by_name.find(symbol);
    if (module_ && found != outline.by_name.end() && outline.statements[found->second].role == ptx::Role::kernel) {
        if (has_own_[found->second].get([&] { return find_cached(key_of(found->second)).has_value(); }))
            return found->second;
    }
    return partition_->home_of(symbol);
}

Piece RememberedPieces::piece(Partition::Id id) const {
    if (!module_) return partition_->piece(id);
    const auto write = [&] {
        Encoder out;
        const Piece fresh = partition_->piece(id);
        piece_fields(out, fresh);
        return Artifact{.code = Blob::copy_of(out.bytes)};
    };
    Decoder in{cached(key_of(id), true, write).code};
    Piece piece;
    piece_fields(in, piece);
    return piece;
}

}  // namespace cuload::detail
