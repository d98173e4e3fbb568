#include "runtime/modules/program.hpp"

#include <algorithm>
#include <set>

#include "image/formats/image_file.hpp"
#include "names/demangle.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The symbols of all units as one image. Those that several units have are told apart by a label for each unit.
struct Directory {
    explicit Directory(const std::vector<Symbols>& units, const std::vector<std::string>& warnings = {})
        : image{image_with("this program", merge(units), warnings)} {}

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
        return all;
    }
};

/// Every unit that uses a template or an inline variable registers it, under one stand-in. So do the declarations of an
/// extern variable that was linked to its definition. The loader may merge the stand-ins of two libraries whose
/// variables stay apart, so the caller keeps its own.
std::vector<RegisteredUnit> without_repeats(std::vector<RegisteredUnit> units, const void* caller) {
    std::set<const void*> seen;
    for (const bool externs : {false, true}) {
        for (const bool own : {true, false}) {
            for (RegisteredUnit& unit : units) {
                if (unit.binary.contains(caller) != own) continue;
                std::erase_if(unit.symbols, [&](const Registration& each) {
                    return each.is_extern == externs && !seen.insert(each.host).second;
                });
            }
        }
    }
    return units;
}

/// The loaded files with device code that none of these units is from. NVIDIA's own libraries are left out.
std::vector<std::string> unregistered_binaries(const std::vector<RegisteredUnit>& units) {
    std::vector<std::string> names;
    for (const LoadedBinary& binary : LoadedBinary::all()) {
        const std::string name{file_name(real_path(binary.path()))};
        const bool registered =
            std::ranges::any_of(units, [&](const RegisteredUnit& unit) { return binary.contains(unit.wrapper); });
        const bool nvidias = starts_with_any(name, {"libcuda.", "libcublas", "libcudnn", "libcufft", "libcurand",
                                                    "libcusolver", "libcusparse", "libnccl", "libnpp", "libnv"});
        if (!registered && !nvidias && registers_device_code(binary.path())) names.push_back(name);
    }
    return names;
}

/// Finds a name among all of the program's units, and first among those of the binary that asks. It reads a unit's
/// fatbin only when something in it is wanted, or when no registered symbol has the name.
class WholeProgram final : public Instance {
public:
    WholeProgram(std::vector<RegisteredUnit> units, const Context& its_context, const void* caller)
        : Instance{its_context, image_with("this program", {})},
          caller_{caller},
          units_{without_repeats(std::move(units), caller)},
          instances_(units_.size()) {
        std::ranges::transform(units_, std::back_inserter(named_), named_symbols);
        asked_by_executable_ = std::ranges::any_of(units_, [&](const RegisteredUnit& unit) {
            return unit.binary.name.empty() && unit.binary.contains(caller);
        });
        find_second_copies();
    }

    Found<Variable> find_variable(std::string_view name, Miss miss) override {
        const auto [unit, there] = locate(name, Sought::variable, miss);
        return unit ? unit->find_variable(there, miss) : Found<Variable>{};
    }

    Found<KernelInfo> find_kernel(std::string_view name, Miss miss, const HostSignature* assumed) override {
        const auto [unit, there] = locate(name, Sought::kernel, miss);
        return unit ? unit->find_kernel(there, miss, assumed) : Found<KernelInfo>{};
    }

    const Image& image() const override { return directory(Whose::all, Detail::from_fatbins).image; }

    CUmodule native() const override { return nullptr; }

private:
    enum class Whose : bool { callers, all };
    enum class Detail : bool { registered, from_fatbins };
    using Place = std::pair<Handle<Instance>, std::string_view>;

    void find_second_copies() {
        std::set<std::pair<std::uintptr_t, std::string_view>> defined;
        for (const RegisteredUnit& unit : units_) {
            for (const Registration& each : unit.symbols) {
                if (!each.is_extern) defined.emplace(unit.binary.start, each.symbol);
            }
        }
        for (std::size_t unit = 0; unit < units_.size(); ++unit) {
            for (const Registration& each : units_[unit].symbols) {
                if (each.is_extern && defined.contains({units_[unit].binary.start, each.symbol}))
                    second_copies_[each.symbol].insert(unit);
            }
        }
    }

    static std::string describe_second_copy(std::string_view symbol) {
        return fmt::format(
            "{} is also declared extern in a file that was compiled without -rdc=true, so that file "
            "has a second copy of it, which its kernels use",
            source_name(symbol));
    }

    void refuse_if_copied(const std::string& symbol, std::size_t unit) const {
        const auto copies = second_copies_.find(symbol);
        const auto is_beside = [&](std::size_t other) { return units_[other].binary.contains(units_[unit].wrapper); };
        if (copies == second_copies_.end() || std::ranges::none_of(copies->second, is_beside)) return;
        fail(Cause::ambiguous, describe_second_copy(symbol),
             "compile with -rdc=true to share one; or write NEIGHBOUR:NAME, with a kernel of the file that you mean");
    }

    /// Null if its library has been unloaded.
    Handle<Instance> instance(std::size_t unit) const {
        if (!*units_[unit].alive) return {};
        return instances_[unit].get([&] {
            const UnitInUse in_use{units_[unit], caller_};
            return in_use ? instance_of(units_[unit], context, caller_) : Handle<Instance>{};
        });
    }

    Symbols symbols_of(std::size_t unit, Detail detail) const try {
        if (detail == Detail::registered) return named_[unit];
        const Handle<Instance> read = instance(unit);
        return read ? read->image().symbols() : Symbols{};
    } catch (const Error&) {
        return named_[unit];  // a lookup of one of these says why it cannot run here
    }

    const Directory& directory(Whose whose, Detail detail) const {
        return directories_[static_cast<std::size_t>(whose)][static_cast<std::size_t>(detail)].get([&] {
            std::vector<Symbols> each(units_.size());
            for (std::size_t unit = 0; unit < each.size(); ++unit) {
                if (whose == Whose::all || units_[unit].binary.contains(caller_)) each[unit] = symbols_of(unit, detail);
            }
            std::vector<std::string> warnings;
            for (const auto& [symbol, units] : second_copies_) {
                warnings.push_back(describe_second_copy(symbol));
                for (const std::size_t unit : units)
                    std::erase_if(each[unit].variables, [&](const Variable& one) { return one.symbol == symbol; });
            }
            return Directory{each, warnings};
        });
    }

    Place locate_in(const Directory& directory, std::string_view name, Sought sought) const {
        const Lookup lookup{directory.image};
        if (const Symbol* const found = lookup.find(name, sought)) {
            const auto& [unit, symbol] = directory.homes.at(found->symbol);
            refuse_if_copied(symbol, unit);
            return {instance(unit), symbol};
        }
        if (const std::size_t colon = find_lone_colon(name); colon != std::string_view::npos) {
            if (const Symbol* const neighbour = lookup.find(name.substr(0, colon), Sought::any))
                return {instance(directory.homes.at(neighbour->symbol).first), name.substr(colon + 1)};
        }
        return {};
    }

    Place locate_among(Whose whose, std::string_view name, Sought sought) const {
        const Place place = locate_in(directory(whose, Detail::registered), name, sought);
        return place.first ? place : locate_in(directory(whose, Detail::from_fatbins), name, sought);
    }

    /// An executable takes a library's `gain` before its own `cfg::gain`, as it would within one file. A library
    /// cannot know what else is loaded, so any match of its own comes first.
    bool is_named_in_full_elsewhere(std::string_view name) const {
        const auto has_it = [&](Whose whose) {
            const Symbols& symbols = directory(whose, Detail::registered).image.symbols();
            const auto is_it = [&](const Symbol& each) { return without_parameters(each.name) == name; };
            return std::ranges::any_of(symbols.variables, is_it) || std::ranges::any_of(symbols.kernels, is_it);
        };
        return asked_by_executable_ && !has_it(Whose::callers) && has_it(Whose::all);
    }

    /// Any symbol that it found might be another library's namesake of its own.
    void refuse_unregistered_caller(std::string_view name) const {
        const auto is_callers = [&](const RegisteredUnit& unit) { return unit.binary.contains(caller_); };
        const auto is_unregistered = [&] {
            const LoadedBinary binary = LoadedBinary::at(caller_);
            return binary.contains(caller_) && registers_device_code(binary.path());
        };
        if (std::ranges::any_of(units_, is_callers) || !caller_is_unregistered_.get(is_unregistered)) return;
        fail(Cause::not_found, fmt::format("cannot look for {}: the caller's own device code is not registered", name),
             "link cuload::program into each executable and shared library that has device code");
    }

    Place locate(std::string_view name, Sought sought, Miss miss) const {
        refuse_unregistered_caller(name);
        Place place = is_named_in_full_elsewhere(name) ? Place{} : locate_among(Whose::callers, name, sought);
        if (!place.first) place = locate_among(Whose::all, name, sought);
        if (!place.first && miss == Miss::throws) fail_to_find(name, sought);
        return place;
    }

    [[noreturn]] void fail_to_find(std::string_view name, Sought sought) const {
        std::string message = fmt::format("this program has no {}: none of its device code is registered", name);
        const std::vector<std::string> unseen = unregistered_binaries(units_);
        try {
            if (!units_.empty()) Lookup{image()}.fail_to_find(name, sought);
        } catch (const Error& miss) {
            if (unseen.empty()) throw;
            message = miss.message();
        }
        if (!unseen.empty()) message += fmt::format("\ncuload cannot see the device code of {}", join(unseen, ", "));
        fail(Cause::not_found, message,
             "link cuload::program into each executable and shared library that has device code; one that links "
             "cuload statically sees only its own");
    }

    const void* caller_;
    bool asked_by_executable_ = false;
    Lazy<bool> caller_is_unregistered_;
    std::vector<RegisteredUnit> units_;
    /// For each unit.
    std::vector<Symbols> named_;
    std::vector<Lazy<Handle<Instance>>> instances_;
    /// The units that have a copy of a variable which another defines. Only NEIGHBOUR:NAME leads to those.
    std::map<std::string, std::set<std::size_t>> second_copies_;
    Lazy<Directory> directories_[2][2];
};

}  // namespace

Handle<Instance> whole_program(std::vector<RegisteredUnit> units, const Context& context, const void* caller) {
    return make<WholeProgram>(std::move(units), context, caller);
}

}  // namespace cuload::detail
