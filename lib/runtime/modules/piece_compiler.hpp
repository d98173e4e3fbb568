#pragma once

#include <map>
#include <mutex>
#include <stop_token>

#include "cache/pieces.hpp"
#include "runtime/unit.hpp"

namespace cuload::detail {

/// Compiles each piece of a partition once, on whichever thread asks first. Jobs in the background share it with
/// the instance, which may die before them.
class PieceCompiler : public std::enable_shared_from_this<PieceCompiler> {
public:
    struct Compiled {
        Piece piece;
        Handle<Unit> unit;
        /// Not the one that was asked for, where a late kernel has turned out to need the others.
        Partition::Id id;
    };

    PieceCompiler(const Parted& parted, const Context& context);

    /// As the partition's, but for late kernels too.
    Partition::Id home_of(std::string_view symbol) const;
    std::set<Partition::Id> readers_of(std::string_view symbol) const;

    /// Waits for a thread that is compiling it already. The context must be current.
    Compiled get(Partition::Id id, bool background);
    /// Compiles these kernels on other threads, and keeps quiet about failures, which a lookup will meet again.
    void prefetch(std::vector<std::string> symbols);
    /// Stops the jobs in the background, and lets go of the units.
    void cancel();

    /// Gives an error about a piece the lines of the module.
    [[noreturn]] void rethrow(Partition::Id id, const Error& error) const;
    unsigned threads() const noexcept { return threads_; }

private:
    struct Entry {
        /// Recursive, since a log sink may look the same kernel up.
        std::recursive_mutex compiling;
        std::optional<Compiled> result;
    };

    /// The piece of all late kernels together. Each one's own piece has a later number.
    static constexpr Partition::Id all_late = SIZE_MAX / 2;
    static bool is_late(Partition::Id id) noexcept { return id >= all_late && id < Partition::joint; }

    Compiled optimise(Partition::Id id, bool background);
    Compiled compile(Partition::Id id, const Image& module, Piece piece, bool background) const;

    std::shared_ptr<const Partition> partition_;
    RememberedPieces pieces_;
    std::shared_ptr<const Optimiser> optimiser_;
    std::map<std::string, Partition::Id, std::less<>> late_;
    Context context_;
    LoadOptions options_;
    std::vector<std::string> ptxas_flags_;
    unsigned threads_;

    std::mutex mutex_;
    std::map<Partition::Id, std::shared_ptr<Entry>> entries_;
    std::stop_source prefetching_;
};

}  // namespace cuload::detail
