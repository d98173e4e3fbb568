#include <algorithm>
#include <cuload/program.hpp>
#include <list>

#include "runtime/program_unit.hpp"
#include "runtime/slot.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"

namespace cuload {
namespace detail {
namespace {

/// The symbols of all units as one image. Those that several units have are told apart by a label for each unit.
struct Directory {
    explicit Directory(const std::vector<Symbols>& units) : image{image_with("this program", merge(units))} {}

    /// For each symbol of the image: its unit, and its symbol there.
    std::map<std::string, std::pair<std::size_t, std::string>, std::less<>> homes;
    Image image;

private:
    using Uses = std::map<std::string_view, int>;

    /// A symbol that only this unit has, or else its number.
    static std::string label_of(const Symbols& symbols, std::size_t unit, const Uses& uses) {
        for (const Symbol& each : symbols.kernels) {
            if (uses.at(each.symbol) == 1) return each.symbol;
        }
        for (const Variable& each : symbols.variables) {
            if (uses.at(each.symbol) == 1 && !each.internal) return each.symbol;
        }
        return std::to_string(unit);
    }

    Symbols merge(const std::vector<Symbols>& units) {
        Uses uses;
        for (const Symbols& unit : units) {
            for (const Symbol& each : unit.kernels) ++uses[each.symbol];
            for (const Symbol& each : unit.variables) ++uses[each.symbol];
        }
        Symbols all;
        for (std::size_t unit = 0; unit < units.size(); ++unit) {
            const auto add = [&, label = label_of(units[unit], unit, uses) + ':'](auto& to, const auto& more) {
                for (const auto& each : more) {
                    std::string& symbol = to.emplace_back(each).symbol;
                    if (uses.at(symbol) > 1) symbol.insert(0, label);
                    homes[symbol] = {unit, each.symbol};
                }
            };
            add(all.kernels, units[unit].kernels);
            add(all.variables, units[unit].variables);
        }
        const auto names = [](const Symbol& each) { return std::tie(each.name, each.symbol); };
        std::ranges::sort(all.kernels, {}, names);
        std::ranges::sort(all.variables, {}, names);
        return all;
    }
};

/// Finds a name among all of the program's units. It reads a unit's fatbin only when something in it is wanted, or when
/// no registered symbol has the name.
class WholeProgram final : public Instance {
public:
    WholeProgram(std::vector<RegisteredUnit> units, const Context& its_context)
        : Instance{its_context, image_with("this program", {})},
          units_{without_repeats(std::move(units))},
          instances_(units_.size()),
          registered_{directory_of([&](std::size_t unit) { return named_symbols(units_[unit]); })} {}

    Found<Variable> find_variable(std::string_view name, Miss miss) override {
        const auto [unit, there] = locate(name, Sought::variable, miss);
        return unit ? unit->find_variable(there, miss) : Found<Variable>{};
    }

    Found<KernelInfo> find_kernel(std::string_view name, Miss miss,
                                  std::optional<std::span<const TypeInfo>> assumed) override {
        const auto [unit, there] = locate(name, Sought::kernel, miss);
        return unit ? unit->find_kernel(there, miss, assumed) : Found<KernelInfo>{};
    }

    const Image& image() const override { return detailed().image; }

    CUmodule native() const override { return nullptr; }

private:
    /// Every unit that uses a template or an inline variable registers it, under one stand-in.
    static std::vector<RegisteredUnit> without_repeats(std::vector<RegisteredUnit> units) {
        std::set<const void*> seen;
        for (RegisteredUnit& unit : units)
            std::erase_if(unit.symbols, [&](const Registration& each) { return !seen.insert(each.host).second; });
        return units;
    }

    Directory directory_of(const Callback<Symbols(std::size_t)>& symbols_of) const {
        std::vector<Symbols> each(units_.size());
        for (std::size_t unit = 0; unit < each.size(); ++unit) each[unit] = symbols_of(unit);
        return Directory{each};
    }

    const Directory& detailed() const {
        return detailed_.get([&] {
            return directory_of([&](std::size_t unit) {
                try {
                    return instance(unit)->image().symbols();
                } catch (const Error&) {
                    return named_symbols(units_[unit]);  // a lookup of one of these says why it cannot run here
                }
            });
        });
    }

    const Handle<Instance>& instance(std::size_t unit) const {
        return instances_[unit].get([&] { return instance_of(units_[unit], context); });
    }

    using Place = std::pair<Handle<Instance>, std::string_view>;

    Place locate_in(const Directory& directory, std::string_view name, Sought sought) const {
        const Lookup lookup{directory.image};
        if (const Symbol* const found = lookup.find(name, sought)) {
            const auto& [unit, symbol] = directory.homes.at(found->symbol);
            return {instance(unit), symbol};
        }
        if (const std::size_t colon = find_lone_colon(name); colon != std::string_view::npos) {
            if (const Symbol* const neighbour = lookup.find(name.substr(0, colon), Sought::any))
                return {instance(directory.homes.at(neighbour->symbol).first), name.substr(colon + 1)};
        }
        return {};
    }

    Place locate(std::string_view name, Sought sought, Miss miss) const {
        Place place = locate_in(registered_, name, sought);
        if (!place.first) place = locate_in(detailed(), name, sought);
        if (place.first || miss == Miss::empty) return place;
        if (!units_.empty()) Lookup{image()}.fail_to_find(name, sought);
        fail(Cause::not_found, fmt::format("this program has no {}: none of its device code is registered", name),
             "link cuload::program into each executable and shared library that has device code");
    }

    std::vector<RegisteredUnit> units_;
    std::vector<Lazy<Handle<Instance>>> instances_;
    Directory registered_;
    Lazy<Directory> detailed_;
};

struct Registry {
    std::mutex mutex;
    std::list<RegisteredUnit> units;
    /// By the id of their context. They are dropped whenever the units change.
    std::map<unsigned long long, Handle<Slot>> slots;
    /// Memory ran out while the program was registering.
    bool incomplete = false;
};

template <class Change>
void change_registry(Change change) noexcept {
    auto& registry = immortal<Registry>();
    const std::lock_guard lock{registry.mutex};
    registry.slots.clear();
    try {
        change(registry.units);
    } catch (const std::exception&) {
        registry.incomplete = true;
    }
}

Handle<Slot> current_slot() {
    const Context context = resolve_context({});
    auto& registry = immortal<Registry>();
    const std::lock_guard lock{registry.mutex};
    if (registry.incomplete) throw std::bad_alloc{};
    Handle<Slot>& slot = registry.slots[context.id];
    if (!slot) {
        std::vector<RegisteredUnit> units{registry.units.begin(), registry.units.end()};
        slot = make<Slot>(make<WholeProgram>(std::move(units), context), Swappable::no);
    }
    return slot;
}

}  // namespace

void register_unit(void** unit, const void* wrapper, const Runtime& runtime) noexcept {
    change_registry([&](std::list<RegisteredUnit>& units) { units.push_back({unit, wrapper, runtime}); });
}

void register_symbol(void** unit, const Registration& symbol) noexcept {
    change_registry([&](std::list<RegisteredUnit>& units) {
        const auto owner = std::ranges::find(units.rbegin(), units.rend(), unit, &RegisteredUnit::handle);
        if (owner != units.rend()) owner->symbols.push_back(symbol);
    });
}

void unregister_unit(void** unit) noexcept {
    change_registry([&](std::list<RegisteredUnit>& units) {
        const auto found = std::ranges::find(units, unit, &RegisteredUnit::handle);
        if (found == units.end()) return;
        *found->alive = false;
        units.erase(found);
    });
}

}  // namespace detail

Program::Program() noexcept : Scope{detail::current_slot} {}

const Program& Program::instance() noexcept {
    // Never destroyed, so that the destructors of statics can use it.
    alignas(Program) static std::byte storage[sizeof(Program)];
    static const Program* const program = ::new (storage) Program;
    return *program;
}

}  // namespace cuload
