#include "runtime/imports.hpp"

#include <algorithm>

#include "diagnose/types.hpp"
#include "runtime/slot.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view pointing = "point code at its variables";

Bytes bytes_of(const CUdeviceptr& address) { return std::as_bytes(std::span{&address, 1}); }

/// A plugin's variable is found afresh, since the handle that named it may have been detached from an older one.
Imports::Bound bind_one(const Extern& wanted, const Instance& importer) {
    const Region& given = wanted.import.region;
    const DataBinding& source = given.binding();
    const std::string& name = importer.image().name();
    if (!source.context.shares_memory_with(importer.context)) {
        fail(Cause::invalid_argument,
             fmt::format("{}: {} cannot be imported from another context", name, wanted.declared.name),
             "load both on one device, in one context");
    }
    if (!source.slot) {
        check_import(wanted.declared, given.described(), name);
        return {wanted.declared, given, make<PointerCells>(source.storage.address, given.offset())};
    }
    const Handle<DataBinding> own = source.slot->bind([&](Instance& owner) {
        auto binding = make<DataBinding>(*source.slot, owner.find_variable(source.name, Miss::throws), raw_bytes);
        if (binding->name != source.name) Lookup{owner.image()}.fail_to_find(source.name, Sought::variable);
        binding->cells = make<PointerCells>(binding->storage.address, given.offset());
        return binding;
    });
    Region region{own, 0, Region::whole, 1};
    if (!given.is_whole()) region = region.slice(given.offset(), given.bytes());
    check_import(wanted.declared, region.described(), name);
    return {wanted.declared, region, own->cells};
}

}  // namespace

void PointerCells::add(const Handle<Unit>& unit, CUdeviceptr cell) {
    const std::lock_guard lock{mutex_};
    const SideStream stream{pointing};
    stream.write(cell, bytes_of(variable_ + offset_));
    stream.finish();
    cells_.emplace_back(unit, cell);
}

void PointerCells::follow(CUdeviceptr variable) {
    const std::lock_guard lock{mutex_};
    const SideStream stream{pointing};
    for (const auto& [unit, cell] : cells_) stream.write(cell, bytes_of(variable + offset_));
    stream.finish();
    variable_ = variable;
}

void Imports::bind(Instance& importer) {
    if (externs_.empty()) return;
    std::vector<Bound> bound;
    bound.reserve(externs_.size());
    for (const Extern& each : externs_) bound.push_back(bind_one(each, importer));
    for (const Bound& each : bound) {
        const DataBinding& binding = each.region.binding();
        if (binding.slot || !binding.instance) continue;
        const auto& theirs = binding.instance->lifelines;
        importer.lifelines.insert(importer.lifelines.end(), theirs.begin(), theirs.end());
    }
    bound_ = std::move(bound);
    externs_.clear();
}

void Imports::fill(const PointerTable& table, const Handle<Unit>& unit,
                   const Callback<CUdeviceptr(const std::string&)>& own) const {
    if (table.symbols.empty()) return;
    const auto import_of = [&](const std::string& symbol) {
        return std::ranges::find(bound_, symbol, [](const Bound& each) { return each.declared.symbol; });
    };
    std::vector<CUdeviceptr> addresses;
    addresses.reserve(table.symbols.size());
    for (const std::string& symbol : table.symbols)
        addresses.push_back(import_of(symbol) == bound_.end() ? own(symbol) : 0);
    const CUdeviceptr start = address_in(unit->module(), table.name);
    const SideStream stream{pointing};
    stream.write(start, std::as_bytes(std::span{addresses}));
    stream.finish();
    for (std::size_t i = 0; i < table.symbols.size(); ++i) {
        if (const auto import = import_of(table.symbols[i]); import != bound_.end())
            import->cells->add(unit, start + i * sizeof(CUdeviceptr));
    }
}

const Imports::Bound* Imports::find(std::string_view name) const {
    const auto found = std::ranges::find_if(
        bound_, [&](const Bound& each) { return each.declared.name == name || each.declared.symbol == name; });
    return found == bound_.end() ? nullptr : &*found;
}

}  // namespace cuload::detail
