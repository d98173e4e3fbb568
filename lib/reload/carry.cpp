#include "reload/carry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "image/symbols/symbols.hpp"
#include "reload/heritage.hpp"
#include "reload/member_moves.hpp"
#include "runtime/imports.hpp"
#include "runtime/memory/transfer.hpp"
#include "support/error.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view changed_pointee = "its pointers lead to a struct whose layout has changed";

}  // namespace

Carry::Carry(Instance& from, Instance& to, const PluginOptions& options, ReloadEvent& event)
    : from_{from},
      to_{to},
      options_{options},
      keeps_tables_{keeps_virtual_tables(from, to)},
      has_loose_code_{may_keep_code_addresses(from.image()) &&
                      !(keeps_tables_ && from.heritage.has_only_virtual_calls)},
      old_memory_{from.memory()} {
    for (const auto& [symbol, address] : to.elsewhere) staying_.insert(address);
    for (const Variable& each : from.image().variables()) {
        if (from.elsewhere.contains(each.symbol)) old_memory_.push_back({from.elsewhere.at(each.symbol), each.size});
    }
    std::erase_if(old_memory_, [&](const AddressRange& each) { return staying_.contains(each.start); });
    std::ranges::sort(old_memory_, {}, &AddressRange::start);

    ReloadEvent unsaid;
    for (const CarryStep& step : plan_carry(from.image(), to.image(), options.reset))
        decide(step, (step.to != nullptr ? step.to : step.from)->internal ? unsaid : event);
    for (const Variable& each : to.image().variables()) {
        if (is_virtual_table(each.name) && stays(each)) reset_.push_back(&each);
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
    } else if (step.action == Action::carry) {
        carry(step, name, event);
    } else if (step.action == Action::reset || !migrate(step, name, true, event)) {
        reset(step, name, step.reason, event);
    }
}

void Carry::carry(const CarryStep& step, const std::string& name, ReloadEvent& event) {
    const Variable& old = *step.from;
    const std::vector<std::byte>* const was = initial_of(from_, old);
    const std::vector<std::byte>* const is = initial_of(to_, *step.to);
    if (was == nullptr || is == nullptr) return reset(step, name, "it is initialised with an address", event);
    const auto is_written = [&] { return has_values(step) && read(old) != whole_initial_of(from_, old); };

    std::string_view reason;
    if (*was != *is) {
        reason = old.initialised_with_address ? "it is initialised with another address" : "its initialiser was edited";
    } else if (has_values(step) && points_at_old_memory(old, from_.storage_of(old).address)) {
        reason = "it points into the old variables";
    } else if (old.type && reaches_old_code(*old.type) && is_written()) {
        reason = "it points into the old code";
    }
    const std::string_view doubt = doubt_about(step);
    const bool is_in_doubt = !doubt.empty() && (reason.empty() || old.type) && is_written();
    if (is_in_doubt && !options_.migrate) {
        fail(Cause::type_mismatch, fmt::format("{}: {} cannot be carried over: {}", to_.image().name(), name, doubt),
             "undo the edit, or list the variable in PluginOptions::reset, or copy it in PluginOptions::migrate. The "
             "old code keeps running");
    }
    if (reason.empty() && !is_in_doubt) {
        if (has_values(step) && !stays(*step.to)) copied_.push_back(step);
        event.carried.push_back(name);
    } else if (!migrate(step, name, is_in_doubt, event)) {
        reset(step, name, is_in_doubt ? doubt : reason, event);
    }
}

std::string_view Carry::doubt_about(const CarryStep& step) const {
    const Variable& old = *step.from;
    if (old.internal || old.read_only) return {};
    if (from_.image().data().record.from_source && old.scalar == Scalar::unknown && !(old.type && step.to->type))
        return "its type is not known, so its members may have changed";
    if (const std::string_view doubt = doubt_about_static(old, from_.image()); !doubt.empty()) return doubt;
    if (change_beyond(old.type, step.to->type)) return changed_pointee;
    if (has_loose_code_ && (old.type ? reach_of(*old.type).unknown : may_hold_address(old)))
        return "it may hold or lead to a function pointer or a virtual table of the old code";
    return {};
}

bool Carry::reaches_old_code(const Type& type) const {
    const CodeReach reach = reach_of(type);
    return reach.functions || (reach.virtual_tables && !keeps_tables_);
}

bool Carry::points_at_old_memory(Bytes value) const {
    return points_into(value, old_memory_, [&](std::uint64_t address) {
        CUpointer_attribute which = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
        CUdeviceptr start = 0;
        void* answer = &start;
        cuda_.pointer_get_attributes(1, &which, &answer, address);
        return start == address || staying_.contains(address);
    });
}

bool Carry::points_at_old_memory(const Variable& variable, CUdeviceptr address) const {
    if (old_memory_.empty() || !may_hold_address(variable)) return false;
    constexpr std::size_t most_at_once = std::size_t{16} << 20;
    for (std::size_t done = 0; done < variable.size; done += most_at_once) {
        if (points_at_old_memory(read(variable, address + done, std::min(most_at_once, variable.size - done))))
            return true;
    }
    return false;
}

bool Carry::migrate(const CarryStep& step, const std::string& name, bool asks, ReloadEvent& event) {
    const bool by_name = options_.migrate_by_name && step.from->type && step.to->type;
    asks = asks && options_.migrate;
    if ((!asks && !by_name) || step.to->internal || !has_values(step) || initial_of(from_, *step.from) == nullptr ||
        initial_of(to_, *step.to) == nullptr)
        return false;
    const std::vector<std::byte> old_value = read(*step.from);
    std::vector<std::byte> new_value = whole_initial_of(to_, *step.to);
    const Migration migration{*step.from, *step.to, old_value, new_value};

    const auto staleness = [&](Bytes value, const Type& type) -> std::string_view {
        if (type.kind != Kind::floating && points_at_old_memory(value)) return "it points into the old variables";
        if (type.kind == Kind::pointer && change_beyond(step.from->type, step.to->type)) return changed_pointee;
        const bool may_reach = reaches_old_code(type) || (has_loose_code_ && reach_of(type).unknown);
        return may_reach ? "it points into the old code" : "";
    };
    const MemberChanges changes =
        by_name ? move_members(migration, whole_initial_of(from_, *step.from), name, staleness) : MemberChanges{};
    if (asks ? !ask_application(migration) : !changes.keeps_any) return false;
    migrated_[step.to] = std::move(new_value);

    event.migrated.push_back(name);
    event.reset.insert(event.reset.end(), changes.reset.begin(), changes.reset.end());
    event.added.insert(event.added.end(), changes.added.begin(), changes.added.end());
    event.dropped.insert(event.dropped.end(), changes.dropped.begin(), changes.dropped.end());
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

void Carry::reset(const CarryStep& step, const std::string& name, std::string_view reason, ReloadEvent& event) {
    if (stays(*step.to)) reset_.push_back(step.to);
    event.reset.push_back({name, std::string{reason}});
}

void Carry::refuse_pointers_elsewhere(std::span<const Handle<Instance>> importers) const {
    const auto search = [&](const Variable& variable, CUdeviceptr address, const Instance& user) {
        if (!points_at_old_memory(variable, address)) return;
        fail(Cause::invalid_argument,
             fmt::format("{}: {} in {} points into a variable that the reload would move", to_.image().name(),
                         variable.name, user.image().name()),
             "clear that pointer, call reload(), and set it again. The old code keeps running");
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
}

std::vector<std::byte> Carry::read(const Variable& variable, CUdeviceptr address, std::size_t bytes) const {
    std::vector<std::byte> value(bytes);
    expect_success(cuda_.copy_to_host_now(value.data(), address, bytes), "read", variable.name);
    return value;
}

void Carry::write() const {
    const auto to_each_copy = [&](const Variable& variable, const auto& queue) {
        Storage storage = to_.storage_of(variable);
        storage.forerunners = nullptr;
        write_everywhere(storage, 0, nullptr, false,
                         [&](CUdeviceptr target) { expect_success(queue(target), "carry over", variable.name); });
    };
    const auto send = [&](const Variable& variable, Bytes value) {
        to_each_copy(variable,
                     [&](CUdeviceptr at) { return cuda_.copy_to_device(at, value.data(), value.size(), nullptr); });
    };
    for (const CarryStep& step : copied_) {
        const CUdeviceptr source = from_.storage_of(*step.from).address;
        to_each_copy(*step.to,
                     [&](CUdeviceptr at) { return cuda_.copy_on_device(at, source, step.to->size, nullptr); });
    }
    for (const bool staying : {false, true}) {
        for (const auto& [variable, value] : migrated_) {
            if (stays(*variable) == staying) send(*variable, value);
        }
    }
    for (const Variable* const each : reset_) {
        to_each_copy(*each, [&](CUdeviceptr at) { return cuda_.memset_8(at, 0, each->size, nullptr); });
        if (const std::vector<std::byte>& value = *initial_of(to_, *each); !value.empty()) send(*each, value);
    }
    expect_success(cuda_.stream_synchronize(nullptr), "carry the variables over");
}

}  // namespace cuload::detail
