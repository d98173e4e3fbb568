#include "runtime/modules/on_demand.hpp"

#include <algorithm>

#include "runtime/copies.hpp"
#include "runtime/imports.hpp"
#include "runtime/modules/constructors.hpp"
#include "runtime/modules/piece_compiler.hpp"
#include "support/error.hpp"
#include "support/threads/parallel.hpp"

namespace cuload::detail {
namespace {

using Id = Partition::Id;

class OnDemand final : public Instance {
public:
    OnDemand(Parted parted, const Context& its_context, bool background)
        : Instance{its_context, parted.code},
          partition_{parted.partition},
          compiler_{std::make_shared<PieceCompiler>(parted, context)},
          imports_{std::move(parted.externs)} {
        image_ = with_warnings(image_, compiler_->get(Partition::storage, background).unit->image().warnings());
    }

    ~OnDemand() override { compiler_->cancel(); }

    void load() override {
        imports_.bind(*this);
        unit(Partition::storage);
        if (!is_constructed_) run_constructors(*this);
        is_constructed_ = true;
    }

    void compile(std::span<const Symbol* const> kernels, Wait wait) override {
        if (wait == Wait::yes) {
            return in_parallel(kernels.size(),
                               [&](std::size_t i) { compiler_->get(compiler_->home_of(kernels[i]->symbol), true); });
        }
        std::vector<std::string> symbols;
        for (const Symbol* const kernel : kernels) symbols.push_back(kernel->symbol);
        compiler_->prefetch(std::move(symbols));
    }

    std::string log() const override {
        const std::lock_guard lock{units_mutex_};
        return image_.log() + log_;
    }

    CUmodule native() const override {
        fail(
            Cause::invalid_argument,
            fmt::format("{} was loaded on demand, so there is no one CUmodule: each kernel has its own", image_.name()),
            "take a kernel's CUfunction with Kernel::native(), or load it without on_demand");
    }

    Storage own_storage_of(const Variable& variable) override {
        return {address_of(variable.symbol),
                partition_->is_copied(variable.symbol) ? &copies_of(variable.symbol) : nullptr};
    }

    CUmodule module_of(const std::string& symbol) override { return unit(compiler_->home_of(symbol))->module(); }

    Handle<Resource> unit_of(const std::string& symbol) override { return unit(compiler_->home_of(symbol)); }

    bool is_loaded(const Symbol& symbol) const override {
        return static_cast<bool>(loaded(compiler_->home_of(symbol.symbol)));
    }

    std::vector<AddressRange> memory() override {
        std::vector<AddressRange> ranges;
        for (const Variable& variable : image_.variables()) {
            if (elsewhere.contains(variable.symbol)) continue;
            const Handle<Unit> home = loaded(compiler_->home_of(variable.symbol));
            if (const auto address =
                    home ? find_address(home->module(), partition_->name_at_home(variable.symbol)) : std::nullopt)
                ranges.push_back({*address, variable.size});
            if (!partition_->is_copied(variable.symbol)) continue;
            const Copies& copies = copies_of(variable.symbol);
            const std::lock_guard lock{writes_.mutex};
            for (const CUdeviceptr copy : copies.addresses()) ranges.push_back({copy, variable.size});
        }
        return ranges;
    }

    const Imports* imports() const override { return imports_.all().empty() ? nullptr : &imports_; }

    std::vector<ConstantCopy> copies_in(const KernelInfo& kernel) override {
        CUmodule module = module_of(kernel.symbol);
        std::vector<ConstantCopy> copies;
        const Piece piece = compiler_->get(compiler_->home_of(kernel.symbol), false).piece;
        copies.reserve(piece.copies.size());
        for (const Piece::Copy& each : piece.copies)
            copies.push_back({each.symbol, address_in(module, each.local_symbol)});
        return copies;
    }

private:
    CUdeviceptr address_of(const std::string& symbol) {
        if (const auto found = elsewhere.find(symbol); found != elsewhere.end()) return found->second;
        return address_in(module_of(symbol), partition_->name_at_home(symbol));
    }

    void in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) const {
        parallel_for(count, compiler_->threads(), [&](std::size_t i) {
            const ContextScope scope{context, image_.name()};
            job(i);
        });
    }

    Handle<Unit> loaded(Id id) const {
        const std::lock_guard lock{units_mutex_};
        const auto found = units_.find(id);
        return found == units_.end() ? Handle<Unit>{} : found->second;
    }

    /// Compiled, loaded and bound to the storage of its variables.
    Handle<Unit> unit(Id id) {
        if (Handle<Unit> known = loaded(id)) return known;
        const auto [piece, fresh, real_id] = compiler_->get(id, false);
        if (real_id != id) {
            const Handle<Unit> shared = unit(real_id);
            const std::lock_guard lock{units_mutex_};
            return units_[id] = shared;
        }
        // The units that own its variables come first, so that nothing is compiled under the lock.
        for (const std::string& symbol : piece.pointers.symbols) {
            if (!imports_.supplies(symbol)) module_of(symbol);
        }
        for (const Piece::Copy& copy : piece.copies) module_of(copy.symbol);

        const std::lock_guard loading{load_mutex_};
        if (Handle<Unit> known = loaded(id)) return known;
        try {
            fresh->load();
        } catch (const Error& error) {
            compiler_->rethrow(id, error);
        }
        imports_.fill(piece.pointers, fresh, [&](const std::string& symbol) { return address_of(symbol); });
        fill_copies(piece, *fresh);
        const std::lock_guard lock{units_mutex_};
        log_ += fresh->log();
        return units_[id] = fresh;
    }

    void fill_copies(const Piece& piece, const Unit& unit) {
        if (piece.copies.empty()) return;
        struct Pair {
            Copies& copies;
            CUdeviceptr original;
            CUdeviceptr copy;
            std::size_t bytes;
        };
        std::vector<Pair> pairs;
        pairs.reserve(piece.copies.size());
        for (const Piece::Copy& each : piece.copies)
            pairs.push_back({copies_of(each.symbol), address_of(each.symbol),
                             address_in(unit.module(), each.local_symbol), each.bytes});
        const SideStream stream{"give a kernel its constants"};
        const std::lock_guard lock{writes_.mutex};
        writes_.come_before(stream);
        for (const Pair& each : pairs) stream.copy(each.copy, each.original, each.bytes);
        stream.finish();
        for (const Pair& each : pairs) each.copies.add(each.copy);
    }

    Copies& copies_of(const std::string& symbol) {
        const std::lock_guard lock{units_mutex_};
        return copies_.try_emplace(symbol, writes_, [this, symbol] { load_readers(symbol); }).first->second;
    }

    void load_readers(const std::string& symbol) {
        const std::set<Id> readers = compiler_->readers_of(symbol);
        const std::vector<Id> listed{readers.begin(), readers.end()};
        in_parallel(listed.size(), [&](std::size_t i) {
            try {
                unit(listed[i]);
            } catch (const Error& error) {
                if (error.cause() != Cause::invalid_ptx) throw;  // that kernel can never run
            }
        });
    }

    std::shared_ptr<const Partition> partition_;
    std::shared_ptr<PieceCompiler> compiler_;
    Imports imports_;
    QueuedWrites writes_{context};
    bool is_constructed_ = false;

    std::mutex load_mutex_;
    /// Guards the rest, and is never held over a call to the driver.
    mutable std::mutex units_mutex_;
    std::map<Id, Handle<Unit>> units_;
    std::map<std::string, Copies> copies_;

    std::string log_;
};

}  // namespace

Handle<Instance> on_demand(Parted parted, const Context& context, bool background) {
    return make<OnDemand>(std::move(parted), context, background);
}

}  // namespace cuload::detail
