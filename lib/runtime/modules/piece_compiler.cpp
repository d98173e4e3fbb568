#include "runtime/modules/piece_compiler.hpp"

#include "diagnose/ptx_errors.hpp"
#include "jit/optimiser.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/threads/stop.hpp"
#include "support/threads/workers.hpp"
#include "target/releases.hpp"

namespace cuload::detail {
namespace {

struct Prefetchers : Workers {};

}  // namespace

PieceCompiler::PieceCompiler(const Parted& parted, const Context& context)
    : partition_{parted.partition},
      pieces_{partition_, Externs{parted.externs, {}, parted.task.elsewhere}.symbols(),
              remembers_outlines(parted.task)},
      optimiser_{parted.optimiser},
      context_{context},
      options_{
          .jit = parted.task.options.jit, .strict = parted.task.options.strict, .limits = parted.task.options.limits},
      ptxas_flags_{parted.task.ptxas_flags},
      threads_{parted.task.threads} {
    for (const KernelInfo& kernel : partition_->image().data().late_kernels)
        late_.emplace(kernel.symbol, all_late + 1 + late_.size());
}

Partition::Id PieceCompiler::home_of(std::string_view symbol) const {
    const auto found = late_.find(symbol);
    return found != late_.end() ? found->second : pieces_.home_of(symbol);
}

std::set<Partition::Id> PieceCompiler::readers_of(std::string_view symbol) const {
    std::set<Partition::Id> readers = partition_->readers_of(symbol);
    for (const std::string& kernel : optimiser_ ? optimiser_->readers_of(symbol) : std::set<std::string>{}) {
        if (late_.contains(kernel)) readers.insert(home_of(kernel));
    }
    return readers;
}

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
        Compiled fresh =
            is_late(id) ? optimise(id, background) : compile(id, partition_->image(), pieces_.piece(id), background);
        if (!entry->result) entry->result = std::move(fresh);
    }
    return *entry->result;
}

PieceCompiler::Compiled PieceCompiler::optimise(Partition::Id id, bool background) {
    std::set<std::string> kernels;
    for (const auto& [symbol, own] : late_) {
        if (id == own || id == all_late) kernels.insert(symbol);
    }
    const Partition guests{optimiser_->optimise(kernels), *partition_, kernels};
    if (id != all_late && !guests.stands_alone()) return get(all_late, background);
    return compile(id, guests.image(), guests.piece(Partition::joint), background);
}

PieceCompiler::Compiled PieceCompiler::compile(Partition::Id id, const Image& module, Piece piece,
                                               bool background) const {
    const Image ptx = with_record(with_text(module, std::exchange(piece.text, {})),
                                  {.from_source = module.data().record.from_source});
    LoadOptions options = options_;
    if (id != Partition::joint && id != all_late) options.jit.threads = 1;
    // Every piece would give the same warnings, so only the storage logs them.
    const Task task{.goal = Goal::load,
                    .target = target_in(context_),
                    .options = options,
                    .background = background,
                    .quiet = id != Partition::storage,
                    .ptxas_flags = ptxas_flags_};
    try {
        return {std::move(piece), make<Unit>(std::get<Loadable>(Preparation{{{ptx}}, task}.first()), context_), id};
    } catch (const Error& error) {
        rethrow(id, error);
    }
}

void PieceCompiler::rethrow(Partition::Id id, const Error& error) const {
    if (is_late(id) || !contains(error.log(), " line ")) throw Error{error};
    const Target& target = target_in(context_);
    const PtxFailure failure{partition_->with_original_lines(id, error.log()), error.result(),
                             newest_ptx(target.driver.value())};
    const Error placed = explain_ptx_failure(partition_->image(), target, failure);
    // Only the piece knows that its .version was lowered, so keep its error if the causes differ.
    throw Error{placed.cause() == error.cause() ? placed : error};
}

void PieceCompiler::prefetch(std::vector<std::string> symbols) {
    for (std::string& symbol : symbols) {
        const auto job = [weak = weak_from_this(), context = context_, stop = prefetching_.get_token(),
                          kernel = std::move(symbol)] {
            if (stop.stop_requested()) return;
            try {
                const Handle<Resource> retention = retain_primary(context);  // the module may die meanwhile
                const DeferReleases deferred;                                // unloading would wait for the GPU
                const std::shared_ptr<PieceCompiler> self = weak.lock();
                if (!self) return;
                const StopScope stoppable{&stop};
                const ContextScope scope{self->context_, kernel};
                self->get(self->home_of(kernel), true);
            } catch (...) {
                log(LogLevel::debug, "a prefetch failed: {}", current_error().message());
            }
        };
        per_process<Prefetchers>().run(job, threads_);
    }
}

void PieceCompiler::cancel() {
    prefetching_.request_stop();
    std::map<Partition::Id, std::shared_ptr<Entry>> dropped;
    const std::lock_guard lock{mutex_};
    dropped.swap(entries_);
}

}  // namespace cuload::detail
