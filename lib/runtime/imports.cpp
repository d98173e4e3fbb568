#include "runtime/imports.hpp"

#include "diagnose/types.hpp"
#include "runtime/slot.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

/// A plugin's variable is found afresh, since the handle that named it may have been detached from an older one.
Imports::Bound bind_one(const Extern& wanted, Instance& importer) {
    const Region& given = wanted.import.region;
    const DataBinding& source = given.binding();
    const std::string& name = importer.image().name();
    if (!source.context.shares_memory_with(importer.context)) {
        fail(Cause::invalid_argument,
             fmt::format("{}: {} cannot be imported from another context", name, wanted.declared.name),
             "load both on one device, in one context");
    }
    if (!source.slot) {
        source.check();
        check_import(wanted.declared, wanted.import.owned, name);
        return {wanted.declared, given, make<PointerCells>(source.storage.address, given.offset())};
    }
    const Handle<DataBinding> own = source.slot->bind([&](Instance& owner) {
        const std::string whole = source.name.substr(0, source.name.size() - source.path.size());
        auto binding =
            make<DataBinding>(*source.slot, owner.find_variable(whole, Miss::throws), HostVariable{}, source.path);
        if (binding->name != source.name) Lookup{owner.image()}.fail_to_find(whole, Sought::variable);
        binding->cells = make<PointerCells>(binding->storage.address, given.offset());
        return binding;
    });
    Region region{own, 0, Region::whole, 1};
    if (!given.is_whole()) region = region.slice(given.offset(), given.bytes());
    check_import(wanted.declared, region.described(), name);
    return {wanted.declared, region, own->cells};
}

}  // namespace

std::mutex& PointerCells::mutex() {
    struct Mutex : std::mutex {};
    return immortal<Mutex>();
}

void PointerCells::follow(CUdeviceptr new_variable, const SideStream& stream) {
    const CUdeviceptr address = new_variable + offset;
    for (const auto& [unit, cell] : cells) stream.write(cell, std::as_bytes(std::span{&address, 1}));
    variable = new_variable;
}

Imports::~Imports() {
    if (bound_.empty()) return;
    const std::lock_guard lock{PointerCells::mutex()};
    for (const auto& [symbol, each] : bound_) each.cells->importer = nullptr;
}

void Imports::bind(Instance& importer) {
    if (externs_.empty()) return;
    Symbols names;
    for (const Variable& own : importer.image().variables())
        names.variables.emplace_back(Variable{static_cast<const Symbol&>(own)}).internal = own.internal;
    std::map<std::string, Bound> bound;
    std::set lifelines(importer.lifelines.begin(), importer.lifelines.end());
    for (const Extern& each : externs_) {
        const auto [added, is_new] = bound.emplace(each.declared.symbol, bind_one(each, importer));
        if (is_new) names.variables.push_back(each.declared);
        if (const DataBinding& binding = added->second.region.binding(); !binding.slot && binding.instance)
            lifelines.insert(binding.instance->lifelines.begin(), binding.instance->lifelines.end());
    }
    importer.lifelines.assign(lifelines.begin(), lifelines.end());
    variables_ = image_with(importer.image().name(), std::move(names));
    bound_ = std::move(bound);
    externs_.clear();
    const std::lock_guard lock{PointerCells::mutex()};
    for (const auto& [symbol, each] : bound_) each.cells->importer = &importer;
}

void Imports::fill(const PointerTable& table, const Handle<Unit>& unit,
                   const std::function<CUdeviceptr(const std::string&)>& own) const {
    if (table.symbols.empty()) return;
    std::vector<CUdeviceptr> addresses;
    addresses.reserve(table.symbols.size());
    for (const std::string& symbol : table.symbols) addresses.push_back(supplies(symbol) ? 0 : own(symbol));
    const CUdeviceptr start = address_in(unit->module(), table.name);
    const SideStream stream{"point code at its variables"};

    const std::lock_guard lock{PointerCells::mutex()};
    for (std::size_t i = 0; i < table.symbols.size(); ++i) {
        if (!supplies(table.symbols[i])) continue;
        PointerCells& import = *bound_.at(table.symbols[i]).cells;
        addresses[i] = import.variable + import.offset;
        import.cells.emplace_back(unit, start + i * sizeof(CUdeviceptr));
    }
    stream.write(start, std::as_bytes(std::span{addresses}));
    stream.finish();
}

const Imports::Bound* Imports::find(std::string_view name) const {
    const Variable* const meant = variables_ ? Lookup{*variables_}.find_variable(name) : nullptr;
    return meant != nullptr && supplies(meant->symbol) ? &bound_.at(meant->symbol) : nullptr;
}

}  // namespace cuload::detail
