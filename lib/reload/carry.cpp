#include "reload/carry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "reload/member_moves.hpp"
#include "runtime/imports.hpp"
#include "runtime/memory/transfer.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Searching for addresses means reading to the host, with every launch held up meanwhile.
constexpr std::size_t largest_searched = std::size_t{64} << 20;

}  // namespace

Carry::Carry(Instance& from, Instance& to, const PluginOptions& options, ReloadEvent& event)
    : from_{from},
      to_{to},
      options_{options},
      keeps_code_addresses_{may_keep_code_addresses(from.image()) || may_keep_code_addresses(to.image())},
      old_memory_{from.memory()} {
    std::ranges::sort(old_memory_, {}, &AddressRange::start);
    ReloadEvent unsaid;
    for (const CarryStep& step : plan_carry(from.image(), to.image(), options.reset))
        decide(step, (step.to != nullptr ? step.to : step.from)->internal ? unsaid : event);

    for (const auto& [risk, names] : risks_) {
        event.warnings.push_back(
            fmt::format("carried, but {}: {}; list in PluginOptions::reset any that does", risk, join(names, ", ")));
    }
    if (!from.lists_every_variable())
        event.warnings.emplace_back("the old code may have variables that cuload cannot list, and those start afresh");
}

void Carry::decide(const CarryStep& step, ReloadEvent& event) {
    using Action = CarryStep::Action;
    const std::string name = step.to != nullptr ? distinct_name(*step.to, to_.image().variables())
                                                : distinct_name(*step.from, from_.image().variables());
    if (step.action == Action::add) {
        event.added.push_back(name);
    } else if (step.action == Action::drop) {
        event.dropped.push_back(name);
    } else if (step.action == Action::migrate && migrate(step, name, event)) {
        event.migrated.push_back(name);
    } else if (step.action != Action::carry) {
        event.reset.push_back({name, std::string{step.reason}});
    } else if (!has_values(step)) {
        event.carried.push_back(name);
    } else if (is_stale(*step.from, name)) {
        event.reset.push_back({name, "it points into the old variables"});
    } else {
        carried_.push_back(step);
        event.carried.push_back(name);
    }
}

/// Notes a risk where it cannot tell.
bool Carry::is_stale(const Variable& variable, const std::string& name) {
    const auto note_risk = [&](std::string_view why) {
        if (!variable.internal) risks_[why].push_back(name);
    };
    if (!may_hold_address(variable)) return false;
    if (variable.size > largest_searched) {
        note_risk("too large to search, so it may point into the old code or variables");
        return false;
    }
    const std::vector<std::byte> value = read(variable);
    const Aim aim = aim_of(value, old_memory_);
    if (aim == Aim::just_past) note_risk("may point at the end of an old variable");
    // A function pointer looks like any small number, and what a pointer leads to cannot be searched.
    if (aim == Aim::elsewhere && keeps_code_addresses_ && value != variable.initial_value())
        note_risk("may hold or lead to a function pointer or a virtual table of the old code");
    return aim == Aim::inside;
}

bool Carry::migrate(const CarryStep& step, const std::string& name, ReloadEvent& event) {
    const bool by_name = options_.migrate_by_name && step.from->type && step.to->type;
    if ((!options_.migrate && !by_name) || step.to->internal || !has_values(step)) return false;
    const std::vector<std::byte> old_value = read(*step.from);
    std::vector<std::byte> new_value = step.to->initial_value();
    const Migration migration{*step.from, *step.to, old_value, new_value};

    const auto is_stale = [&](Bytes bytes) { return aim_of(bytes, old_memory_) == Aim::inside; };
    const MemberChanges changes = by_name ? move_members(migration, name, is_stale) : MemberChanges{};
    if (options_.migrate ? !ask_application(migration) : !changes.keeps_any) return false;
    migrated_[step.to] = std::move(new_value);

    event.reset.insert(event.reset.end(), changes.reset.begin(), changes.reset.end());
    event.added.insert(event.added.end(), changes.added.begin(), changes.added.end());
    event.dropped.insert(event.dropped.end(), changes.dropped.begin(), changes.dropped.end());
    if (!changes.edited.empty())
        event.warnings.push_back("these keep their values, although their initial values have changed: " +
                                 join(changes.edited, ", "));
    return true;
}

bool Carry::ask_application(const Migration& migration) const {
    // Its callback is the one thing that may compile or log under the swap lock.
    const int locks = std::exchange(swap_locks_held, 0);
    try {
        const bool takes_value = options_.migrate(migration);
        swap_locks_held = locks;
        return takes_value;
    } catch (...) {
        swap_locks_held = locks;
        throw current_error(Cause::invalid_argument);
    }
}

void Carry::warn_of_pointers_elsewhere(std::span<const Handle<Instance>> importers, ReloadEvent& event) const {
    std::set<std::string> stale;
    std::set<std::string> unsearched;
    const auto search = [&](const Variable& variable, CUdeviceptr address, const Instance& user) {
        const auto name = [&] { return fmt::format("{} in {}", variable.name, user.image().name()); };
        if (!may_hold_address(variable) || old_memory_.empty()) return;
        if (variable.size > largest_searched) {
            unsearched.insert(name());
        } else if (aim_of(read(variable, address), old_memory_) == Aim::inside) {
            stale.insert(name());
        }
    };
    const auto search_imports = [&](const Instance& user) {
        if (user.imports() == nullptr) return;
        for (const auto& [symbol, import] : user.imports()->all()) {
            const DataBinding& owned = import.region.binding();
            Variable variable = import.declared;
            variable.size = import.region.bytes();
            if (owned.instance.get() != &from_ && owned.is_valid())
                search(variable, owned.storage.address + import.region.offset(), user);
        }
    };
    search_imports(from_);
    for (const Handle<Instance>& importer : importers) {
        search_imports(*importer);
        for (const Variable& variable : importer->image().variables()) {
            if (!variable.internal && importer->is_loaded(variable))
                search(variable, importer->storage_of(variable).address, *importer);
        }
    }
    const auto warn = [&](const std::set<std::string>& names, std::string_view what) {
        if (!names.empty())
            event.warnings.push_back(
                fmt::format("{}, and must be set again: {}", what, join({names.begin(), names.end()}, ", ")));
    };
    warn(stale, "these point into the old variables");
    warn(unsearched, "these are too large to search, so they may point into the old variables");
}

std::vector<std::byte> Carry::read(const Variable& variable, CUdeviceptr address) const {
    std::vector<std::byte> value(variable.size);
    expect_success(cuda_.copy_to_host_now(value.data(), address, value.size()), "read", variable.name);
    return value;
}

void Carry::write() const {
    for (const CarryStep& step : carried_) {
        const CUdeviceptr source = from_.storage_of(*step.from).address;
        write_everywhere(to_.storage_of(*step.to), 0, nullptr, false, [&](CUdeviceptr target) {
            expect_success(cuda_.copy_on_device(target, source, step.to->size, nullptr), "carry over", step.to->name);
        });
    }
    for (const auto& each : migrated_) {
        write_everywhere(to_.storage_of(*each.first), 0, nullptr, false, [&](CUdeviceptr target) {
            expect_success(cuda_.copy_to_device(target, each.second.data(), each.second.size(), nullptr), "migrate",
                           each.first->name);
        });
    }
    expect_success(cuda_.stream_synchronize(nullptr), "carry the variables over");
}

}  // namespace cuload::detail
