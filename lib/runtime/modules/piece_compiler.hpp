#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "runtime/unit.hpp"

namespace cuload::detail {

/// Compiles each piece of a partition once, on whichever thread asks first. Jobs in the background share it with
/// the instance, which may die before them.
class PieceCompiler : public std::enable_shared_from_this<PieceCompiler> {
public:
    struct Compiled {
        Piece piece;
        Handle<Unit> unit;
    };

    PieceCompiler(std::shared_ptr<const Partition> partition, const Context& context, const Task& whole);

    /// Waits for a thread that is compiling it already. The context must be current.
    Compiled get(Partition::Id id, bool background);
    /// Compiles these kernels on other threads, and keeps quiet about failures, which a lookup will meet again.
    void prefetch(std::vector<std::string> symbols);
    /// Drops the jobs that have not started, and lets go of the units.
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

    Compiled compile(Partition::Id id, bool background) const;

    std::shared_ptr<const Partition> partition_;
    Context context_;
    LoadOptions options_;
    std::vector<std::string> ptxas_flags_;
    unsigned threads_;

    std::mutex mutex_;
    std::map<Partition::Id, std::shared_ptr<Entry>> entries_;
    std::atomic<bool> cancelled_ = false;
};

}  // namespace cuload::detail
