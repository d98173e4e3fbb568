#pragma once

#include "rewrite/partition.hpp"

namespace cuload::detail {

/// Answers as a partition does, but from the cache where that has the piece, so that a warm start reads no code.
/// Any thread may use it.
class RememberedPieces {
public:
    /// `imported` is what the partition was made with. Small modules, and all without `enabled`, are not remembered.
    RememberedPieces(std::shared_ptr<const Partition> partition, const std::vector<std::string>& imported,
                     bool enabled);

    Partition::Id home_of(std::string_view symbol) const;
    Piece piece(Partition::Id id) const;

private:
    Digest key_of(Partition::Id id) const;

    std::shared_ptr<const Partition> partition_;
    std::optional<Digest> module_;
    /// For each statement: whether the cache has a piece that is its own.
    std::vector<Lazy<bool>> has_own_;
};

}  // namespace cuload::detail
