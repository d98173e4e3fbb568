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

/// Finds a name among all of the program's units, and reads a unit's fatbin only when something in it is wanted.
class WholeProgram final : public Instance {
public:
    WholeProgram(std::vector<RegisteredUnit> units, const Context& its_context)
        : Instance{its_context, image_with("this program", {})}, units_{std::move(units)}, instances_(units_.size()) {
        // Every unit that uses a template or an inline variable registers it, under one stand-in.
        std::set<const void*> seen;
        for (RegisteredUnit& unit : units_)
            std::erase_if(unit.symbols, [&](const Registration& each) { return !seen.insert(each.host).second; });
        std::vector<Symbols> named;
        named.reserve(units_.size());
        for (const RegisteredUnit& unit : units_) {
            named.push_back(named_symbols(unit));
            for (const Symbol& each : named.back().kernels) ++uses_[each.symbol];
            for (const Symbol& each : named.back().variables) ++uses_[each.symbol];
        }
        for (const Symbols& each : named) labels_.push_back(label_of(each));
        image_ = merged([&](std::size_t unit) -> const Symbols& { return named[unit]; }, &homes_);
    }

    Found<Variable> find_variable(std::string_view name, Miss miss) override {
        const auto [unit, there] = locate(name, Sought::variable, miss);
        return unit ? unit->find_variable(there, miss) : Found<Variable>{};
    }

    Found<KernelInfo> find_kernel(std::string_view name, Miss miss,
                                  std::optional<std::span<const TypeInfo>> assumed) override {
        const auto [unit, there] = locate(name, Sought::kernel, miss);
        return unit ? unit->find_kernel(there, miss, assumed) : Found<KernelInfo>{};
    }

    const Image& image() const override {
        return detailed_.get([&] {
            return merged([&](std::size_t unit) -> const Symbols& { return instance(unit)->image().symbols(); },
                          nullptr);
        });
    }

    CUmodule native() const override { return nullptr; }

private:
    /// For each symbol of the merged list: its unit, and its symbol there.
    using Homes = std::map<std::string, std::pair<std::size_t, std::string>, std::less<>>;

    /// A symbol that only this unit has, or else its number.
    std::string label_of(const Symbols& symbols) const {
        for (const Symbol& each : symbols.kernels) {
            if (uses_.at(each.symbol) == 1) return each.symbol;
        }
        for (const Variable& each : symbols.variables) {
            if (uses_.at(each.symbol) == 1 && !each.internal) return each.symbol;
        }
        return std::to_string(labels_.size());
    }

    /// The symbols that several units have are told apart by their units' labels.
    Image merged(const Callback<const Symbols&(std::size_t)>& symbols_of, Homes* homes) const {
        Symbols all;
        const auto add = [&](auto& to, const auto& more, std::size_t unit) {
            for (const auto& each : more) {
                std::string& symbol = to.emplace_back(each).symbol;
                if (uses_.at(symbol) > 1) symbol.insert(0, labels_[unit] + ':');
                if (homes != nullptr) (*homes)[symbol] = {unit, each.symbol};
            }
        };
        for (std::size_t unit = 0; unit < units_.size(); ++unit) {
            add(all.kernels, symbols_of(unit).kernels, unit);
            add(all.variables, symbols_of(unit).variables, unit);
        }
        const auto names = [](const Symbol& each) { return std::tie(each.name, each.symbol); };
        std::ranges::sort(all.kernels, {}, names);
        std::ranges::sort(all.variables, {}, names);
        return image_with(image_.name(), std::move(all));
    }

    const Handle<Instance>& instance(std::size_t unit) const {
        return instances_[unit].get([&] { return instance_of(units_[unit], context); });
    }

    std::pair<Handle<Instance>, std::string_view> locate(std::string_view name, Sought sought, Miss miss) const {
        const Lookup lookup{image_};
        if (const Symbol* const found = lookup.find(name, sought)) {
            const auto& [unit, symbol] = homes_.at(found->symbol);
            return {instance(unit), symbol};
        }
        if (const std::size_t colon = find_lone_colon(name); colon != std::string_view::npos) {
            if (const Symbol* const neighbour = lookup.find(name.substr(0, colon), Sought::any))
                return {instance(homes_.at(neighbour->symbol).first), name.substr(colon + 1)};
        }
        if (miss == Miss::empty) return {};
        if (!units_.empty()) lookup.fail_to_find(name, sought);
        fail(Cause::not_found, fmt::format("this program has no {}: none of its device code is registered", name),
             "link cuload::program into each executable and shared library that has device code");
    }

    std::vector<RegisteredUnit> units_;
    std::vector<Lazy<Handle<Instance>>> instances_;
    /// In how many units each symbol is.
    std::map<std::string, int> uses_;
    std::vector<std::string> labels_;
    Homes homes_;
    Lazy<Image> detailed_;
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
