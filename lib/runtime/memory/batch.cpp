#include <algorithm>
#include <cstring>
#include <cuload/batch.hpp>

#include "runtime/memory/scatter.hpp"
#include "runtime/memory/transfer.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

/// Every vector keeps its capacity from one submit to the next, so a batch in steady use allocates nothing.
class Batch::State : public Counted {
public:
    void add(const Region& region, const void* values, std::size_t bytes) {
        DataBinding& binding = region.binding();
        if (!sets_.empty() && binding.context.id != context().id) {
            fail(Cause::invalid_argument,
                 fmt::format("{} is in another context than {}, which is in the batch already", binding.name,
                             sets_[0].binding->name),
                 "use a batch for each context");
        }
        if (bytes == 0) return;
        const auto* const start = static_cast<const std::byte*>(values);
        values_.insert(values_.end(), start, start + bytes);
        sets_.push_back({Handle{&binding}, region.offset(), bytes, values_.size() - bytes});
    }

    void submit(CUstream stream, Wait wait) {
        if (sets_.empty()) return;
        {
            const ContextScope scope{context(), "a batch"};
            CUgraph graph = capturing_graph(scope.cuda, stream);
            for (std::size_t i = 0; graph != nullptr && i < sets_.size(); ++i) {
                sets_[i].binding->complete_copies();
                if (sets_[i].binding->slot) witness_capture(stream, graph);
            }
            Hold hold;
            for (const Set& set : sets_) {
                hold.add(*set.binding);
                check_range(*set.binding, set.offset, set.bytes);
                set.binding->check_writable();
            }
            merge();
            if (graph != nullptr || !scatter(stream)) send(scope.cuda, stream, graph);
            hold = {};
            if (wait == Wait::yes) expect_success(scope.cuda.stream_synchronize(stream), "write a batch");
        }
        clear();
    }

    void clear() noexcept {
        sets_.clear();
        values_.clear();
    }

    std::size_t size() const noexcept { return sets_.size(); }

private:
    struct Set {
        Handle<DataBinding> binding;
        std::size_t offset;
        std::size_t bytes;
        std::size_t in_values;
        std::size_t in_packed = 0;

        CUdeviceptr address() const noexcept { return binding->storage.address + offset; }
    };

    /// Sets that touch or overlap, as one copy.
    struct Run {
        const Set* first;
        std::size_t bytes;
    };

    const Context& context() const noexcept { return sets_.front().binding->context; }

    /// Finds the runs, and lays their values out one after another.
    void merge() {
        by_address_.clear();
        for (Set& set : sets_) by_address_.push_back(&set);
        std::ranges::sort(by_address_, {}, &Set::address);

        runs_.clear();
        std::size_t run_start = 0;
        for (Set* const set : by_address_) {
            if (runs_.empty() || !continues(runs_.back(), *set)) {
                run_start += runs_.empty() ? 0 : runs_.back().bytes;
                runs_.push_back({set, 0});
            }
            const std::size_t within = set->address() - runs_.back().first->address();
            set->in_packed = run_start + within;
            runs_.back().bytes = std::max(runs_.back().bytes, within + set->bytes);
        }
        packed_.resize(run_start + runs_.back().bytes);
        for (const Set& set : sets_) std::memcpy(&packed_[set.in_packed], &values_[set.in_values], set.bytes);
    }

    /// Two allocations may touch, but one copy cannot span them. A unit keeps its constants in one allocation;
    /// nothing is known of its other variables, nor of where the copies of a constant lie.
    static bool continues(const Run& run, const Set& set) noexcept {
        const DataBinding& a = *run.first->binding;
        const DataBinding& b = *set.binding;
        const auto is_in_bank = [](const DataBinding& each) {
            return each.variable != nullptr && each.variable->space == Space::constant && each.storage.is_single();
        };
        const CUdeviceptr end = run.first->address() + run.bytes;
        if (set.address() != end) return set.address() < end;
        return a.storage.address == b.storage.address ||
               (a.instance.get() == b.instance.get() && is_in_bank(a) && is_in_bank(b));
    }

    /// A variable with copies has an order of writes to keep, which takes `send`.
    bool scatter(CUstream stream) {
        scatter_.clear();
        for (const Run& run : runs_) {
            if (!run.first->binding->storage.is_single()) return false;
            scatter_.add(run.first->address(), run.bytes);
        }
        return scatter_.send(context(), stream, packed_);
    }

    /// The source is pageable, so each copy is done with it on return.
    void send(const Driver& cuda, CUstream stream, CUgraph graph) {
        const std::byte* source = packed_.data();
        if (graph != nullptr) {
            Holdings holdings{.snapshot = Blob::copy_of(packed_)};
            for (const Set& set : sets_) {
                holdings.add(set.binding->keeper());
                holdings.add_buffers(std::span{values_}.subspan(set.in_values, set.bytes));
            }
            source = holdings.snapshot.bytes().data();
            give_to_graph(cuda, graph, std::move(holdings));
        }
        for (const Run& run : runs_) {
            write_everywhere(
                run.first->binding->storage, run.first->offset, stream, graph != nullptr, [&](CUdeviceptr target) {
                    expect_success(cuda.copy_to_device(target, source, run.bytes, stream), "write a batch");
                });
            source += run.bytes;
        }
    }

    std::vector<Set> sets_;
    std::vector<std::byte> values_;

    // Scratch space for a submit.
    std::vector<Set*> by_address_;
    std::vector<Run> runs_;
    std::vector<std::byte> packed_;
    Scatter scatter_;
};

void Batch::add(const Region& region, const void* values, std::size_t count) {
    const std::size_t bytes = region.expect_count(count);
    if (!state_) state_ = make<State>();
    state_->add(region, values, bytes);
}

void Batch::submit(StreamArgument stream) {
    if (state_) state_->submit(stream, Wait::no);
}

void Batch::submit() {
    if (state_) state_->submit(nullptr, Wait::yes);
}

void Batch::clear() noexcept {
    if (state_) state_->clear();
}

std::size_t Batch::size() const noexcept { return state_ ? state_->size() : 0; }

}  // namespace cuload
