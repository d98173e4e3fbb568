#include <algorithm>
#include <cstring>
#include <cuload/batch.hpp>

#include "runtime/capture.hpp"
#include "runtime/slot.hpp"

namespace cuload {

using namespace detail;

/// Every vector keeps its capacity from one submit to the next, so a batch in steady use allocates nothing.
class Batch::State : public Counted {
public:
    void add(const Region& region, const void* values) {
        Memory& memory = region.memory();
        if (!sets_.empty() && memory.slot->context.id != context().id) {
            fail(Cause::invalid_argument,
                 fmt::format("{} is in another context than {}, which is in the batch already", memory.name,
                             sets_[0].memory->name),
                 "use a batch for each context");
        }
        if (region.bytes() == 0) return;
        const auto* const bytes = static_cast<const std::byte*>(values);
        values_.insert(values_.end(), bytes, bytes + region.bytes());
        sets_.push_back({Handle<Memory>{&memory}, region.offset(), region.bytes(), values_.size() - region.bytes()});
    }

    void submit(CUstream stream, Wait wait) {
        if (sets_.empty()) return;
        {
            const ContextScope scope{context(), "a batch"};
            try {
                hold_slots();
                merge();
                send(scope.cuda, stream);
            } catch (...) {
                held_.clear();
                throw;
            }
            held_.clear();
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
        Handle<Memory> memory;
        std::size_t offset;
        std::size_t bytes;
        std::size_t in_values;
        std::size_t in_packed = 0;

        CUdeviceptr address() const noexcept { return memory->address + offset; }
    };

    const Context& context() const noexcept { return sets_.front().memory->slot->context; }

    /// Each once, and in one order for every thread.
    void hold_slots() {
        slots_.clear();
        for (const Set& set : sets_) slots_.push_back(set.memory->slot.get());
        std::ranges::sort(slots_);
        slots_.erase(std::ranges::unique(slots_).begin(), slots_.end());
        for (const Slot* const slot : slots_) held_.push_back(slot->hold());
    }

    /// Joins sets that touch or overlap into runs, and lays their values out in the same way.
    void merge() {
        by_address_.clear();
        for (Set& set : sets_) by_address_.push_back(&set);
        std::ranges::sort(by_address_, {}, &Set::address);

        targets_.clear();
        sizes_.clear();
        std::size_t run_start = 0;
        const Set* previous = nullptr;
        for (Set* const set : by_address_) {
            const CUdeviceptr address = set->address();
            // Two allocations may touch, but one copy cannot span them.
            if (previous == nullptr || address > targets_.back() + sizes_.back() || !can_join(*previous, *set)) {
                run_start += sizes_.empty() ? 0 : sizes_.back();
                targets_.push_back(address);
                sizes_.push_back(0);
            }
            const std::size_t within = address - targets_.back();
            set->in_packed = run_start + within;
            sizes_.back() = std::max(sizes_.back(), within + set->bytes);
            previous = set;
        }
        packed_.resize(run_start + sizes_.back());
        for (const Set& set : sets_) std::memcpy(&packed_[set.in_packed], &values_[set.in_values], set.bytes);
    }

    /// A module keeps its constants in one allocation. Nothing is known of its other variables.
    static bool can_join(const Set& a, const Set& b) noexcept {
        const auto is_constant = [](const Set& set) {
            return set.memory->variable != nullptr && set.memory->variable->space == Space::constant;
        };
        return a.memory->address == b.memory->address ||
               (a.memory->slot->resident().get() == b.memory->slot->resident().get() && is_constant(a) &&
                is_constant(b));
    }

    /// The source is pageable, so each copy is done with it on return. cuMemcpyBatchAsync would be quicker, but may
    /// read its sources later, whatever it is told.
    void send(const Driver& cuda, CUstream stream) {
        const std::byte* source = packed_.data();
        if (CUgraph graph = capturing_graph(cuda, stream)) {
            Holdings holdings{.snapshot = Blob::copy_of(packed_)};
            for (const Slot* const slot : slots_) holdings.residents.push_back(slot->resident());
            for (const Set& set : sets_) holdings.add_buffers(std::span{values_}.subspan(set.in_values, set.bytes));
            source = holdings.snapshot.bytes().data();
            give_to_graph(cuda, graph, std::move(holdings));
        }
        for (std::size_t i = 0; i < targets_.size(); source += sizes_[i++])
            expect_success(cuda.copy_to_device(targets_[i], source, sizes_[i], stream), "write a batch");
    }

    std::vector<Set> sets_;
    std::vector<std::byte> values_;

    // Scratch space for a submit.
    std::vector<const Slot*> slots_;
    std::vector<std::shared_lock<SwapLock>> held_;
    std::vector<Set*> by_address_;
    std::vector<std::byte> packed_;
    std::vector<CUdeviceptr> targets_;

    std::vector<std::size_t> sizes_;
};

void Batch::add(const Region& region, const void* values, std::size_t count) {
    region.expect_count(count);
    if (!state_) state_ = make<State>();
    state_->add(region, values);
}

void Batch::submit(Stream stream) {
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
