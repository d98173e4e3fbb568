#include "runtime/modules/piece_compiler.hpp"

#include <algorithm>

#include "diagnose/ptx_errors.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "support/workers.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

struct Prefetchers : Workers {};

}  // namespace

PieceCompiler::PieceCompiler(std::shared_ptr<const Partition> partition, const Context& context, const Task& whole)
    : partition_{std::move(partition)},
      context_{context},
      options_{.jit = whole.options.jit, .strict = whole.options.strict, .limits = whole.options.limits},
      ptxas_flags_{whole.ptxas_flags},
      threads_{whole.threads} {}

PieceCompiler::Compiled PieceCompiler::get(Partition::Id id, bool background) {
    std::shared_ptr<Entry> entry;
    {
        const std::lock_guard lock{mutex_};
        std::shared_ptr<Entry>& known = entries_[id];
        if (!known) known = std::make_shared<Entry>();
        entry = known;
    }
    const std::lock_guard lock{entry->compiling};
    if (!entry->result) {
        Compiled fresh = compile(id, background);
        if (!entry->result) entry->result = std::move(fresh);
    }
    return *entry->result;
}

PieceCompiler::Compiled PieceCompiler::compile(Partition::Id id, bool background) const {
    Piece piece = partition_->piece(id);
    const Image ptx = with_record(with_text(partition_->image(), std::exchange(piece.text, {})),
                                  {.from_source = partition_->image().data().record.from_source});
    LoadOptions options = options_;
    if (id != Partition::joint) options.jit.threads = 1;
    // Every piece would give the same warnings, so only the storage logs them.
    const Task task{.goal = Goal::load,
                    .target = target_in(context_),
                    .options = options,
                    .background = background,
                    .quiet = id != Partition::storage,
                    .ptxas_flags = ptxas_flags_};
    try {
        return {std::move(piece),
                make<Unit>(std::get<Loadable>(Preparation{{.images = {ptx}}, task}.first()), context_)};
    } catch (const Error& error) {
        rethrow(id, error);
    }
}

void PieceCompiler::rethrow(Partition::Id id, const Error& error) const {
    if (!contains(error.log(), " line ")) throw Error{error};
    const Target& target = target_in(context_);
    const PtxFailure failure{partition_->with_original_lines(id, error.log()), error.result(),
                             newest_ptx(target.driver.value())};
    const Error placed = explain_ptx_failure(partition_->image(), target, failure);
    // Only the piece knows that its .version was lowered, so keep its error if the causes differ.
    throw Error{placed.cause() == error.cause() ? placed : error};
}

void PieceCompiler::prefetch(std::vector<std::string> symbols) {
    for (std::string& symbol : symbols) {
        const auto job = [weak = weak_from_this(), kernel = std::move(symbol)] {
            const DeferReleases deferred;  // unloading would wait for the GPU
            const std::shared_ptr<PieceCompiler> self = weak.lock();
            if (!self || self->cancelled_) return;
            try {
                const ContextScope scope{self->context_, kernel};
                self->get(self->partition_->home_of(kernel), true);
            } catch (...) {
                log(LogLevel::debug, "a prefetch failed: {}", current_error().message());
            }
        };
        per_process<Prefetchers>().run(job, threads_);
    }
}

void PieceCompiler::cancel() {
    cancelled_ = true;
    std::map<Partition::Id, std::shared_ptr<Entry>> dropped;
    const std::lock_guard lock{mutex_};
    dropped.swap(entries_);
}

}  // namespace cuload::detail
