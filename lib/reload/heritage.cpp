#include "reload/heritage.hpp"

#include "image/ptx/function_pointers.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "reload/carry_rules.hpp"
#include "rewrite/statics.hpp"
#include "runtime/modules/whole.hpp"
#include "runtime/unit.hpp"

namespace cuload::detail {
namespace {

/// Constructors would run again on variables that have their values.
bool can_use_old_variables(const Input& input) {
    if (input.image.format() != Format::ptx) return false;
    const ptx::Outline& outline = input.image.data().outline();
    return outline.understood && !outline.by_name.contains(constructors_kernel);
}

/// Sorted by name, with each weak one once.
std::vector<Variable> variables_of(std::span<const Image> codes) {
    Symbols all;
    std::set<std::string_view> seen;
    for (const Image& code : codes) {
        std::ranges::copy_if(code.variables(), std::back_inserter(all.variables),
                             [&](const Variable& each) { return seen.insert(each.symbol).second; });
    }
    sort_by_name(all);
    return std::move(all.variables);
}

void find_those_that_stay(std::span<const Image> codes, Instance& base, Addresses& elsewhere, Heritage& heritage) {
    std::set<std::string, std::less<>> bound;
    for (const Image& code : codes) bound.merge(bound_to_module(code));
    const std::vector<Variable> variables = variables_of(codes);
    for (const Variable& each : variables) {
        const Variable* const old = successor(each, variables, base.image().variables());
        if (old == nullptr || !can_stay(*old, each) || bound.contains(each.symbol) || !base.is_loaded(*old)) continue;
        const CUdeviceptr address = base.storage_of(*old).address;
        if (address % alignment_wanted(codes.front(), each) != 0) continue;
        elsewhere[each.symbol] = address;
        const auto home = base.heritage.homes.find(old->symbol);
        heritage.homes[each.symbol] = home != base.heritage.homes.end() ? home->second : base.unit_of(old->symbol);
    }
}

void note_function_addresses(std::span<const Image> codes, Heritage& heritage) {
    heritage.has_only_virtual_calls = true;
    heritage.listed_functions.emplace();
    for (const Image& code : codes) {
        if (codes.size() == 1 && !code.data().outline().calls_indirectly) continue;
        for (const auto& [function, taker] : ptx::taken_addresses(code.data().graph())) {
            heritage.has_only_virtual_calls &= is_virtual_table(source_name(taker->name));
            if (taker->is_code()) heritage.listed_functions.reset();
            if (heritage.listed_functions)
                heritage.listed_functions->emplace_back(source_name(function->name), source_name(taker->name));
        }
    }
}

/// Whether the variables of this name had the same initial values in both, or the old code never had them.
bool has_same_table(const Instance& from, const Instance& to, const std::string& name) {
    const std::vector<Variable>& before = from.image().variables();
    return std::ranges::all_of(std::ranges::equal_range(before, name, {}, &Variable::name), [&](const Variable& old) {
        if (initial_of(from, old) == nullptr) return !from.is_loaded(old);
        const Variable* const now = successor(old, before, to.image().variables());
        return now != nullptr && initial_of(to, *now) != nullptr &&
               whole_initial_of(from, old) == whole_initial_of(to, *now);
    });
}

}  // namespace

Handle<Instance> compile_generation(std::vector<Input> inputs, Task task, const Context& context, Instance* base) {
    Heritage heritage;
    if (std::ranges::all_of(inputs, can_use_old_variables)) {
        std::vector<Image> codes;
        std::ranges::transform(inputs, std::back_inserter(codes), &Input::image);
        part_statics(codes);
        for (std::size_t i = 0; i < codes.size(); ++i) inputs[i].image = codes[i];
        if (base != nullptr) find_those_that_stay(codes, *base, task.elsewhere, heritage);
        note_function_addresses(codes, heritage);
    }
    Handle<Instance> generation = compile_instance(std::move(inputs), task, context);
    generation->heritage = std::move(heritage);
    for (const Variable& each : generation->image().variables()) {  // read here, so that the swap need not
        if (!each.initialised_with_address || !task.elsewhere.contains(each.symbol)) continue;
        const Symbol value{.symbol = symbol_of_initial_value(each.symbol)};
        generation->compile(std::array{&value}, Wait::yes);
    }
    return generation;
}

void load_generation(Instance& generation) {
    generation.load();
    for (const Variable& each : generation.image().variables()) {
        const bool is_own = !generation.elsewhere.contains(each.symbol);
        if (!each.initialised_with_address || (is_own && !generation.is_loaded(each))) continue;
        generation.heritage.initial_values[each.symbol] = read_initial_value(generation, each);
    }
}

void note_late_tables(Instance& generation) {
    for (const Variable& each : generation.image().variables()) {
        const bool is_fixed = each.initialised_with_address && (each.read_only || is_virtual_table(each.name));
        if (is_fixed && generation.is_loaded(each) && !generation.heritage.initial_values.contains(each.symbol))
            generation.heritage.initial_values[each.symbol] = read_initial_value(generation, each);
    }
}

const std::vector<std::byte>* initial_of(const Instance& owner, const Variable& variable) {
    if (!variable.initialised_with_address) return &variable.initial;
    const auto found = owner.heritage.initial_values.find(variable.symbol);
    return found != owner.heritage.initial_values.end() ? &found->second : nullptr;
}

std::vector<std::byte> whole_initial_of(const Instance& owner, const Variable& variable) {
    std::vector<std::byte> value = *initial_of(owner, variable);
    value.resize(variable.size);
    return value;
}

void link_forerunners(Instance& from, Instance& to) {
    to.heritage.forerunners.clear();
    for (const Variable& old : from.image().variables()) {
        const Variable* const now = successor(old, from.image().variables(), to.image().variables());
        if (now == nullptr || old.internal || to.elsewhere.contains(now->symbol) || !from.is_loaded(old) ||
            old.size != now->size || has_changed_type(old, *now))
            continue;
        const Storage storage = from.storage_of(old);
        std::vector<Forerunner>& all = to.heritage.forerunners[now->symbol] = {{from.weak, storage}};
        if (storage.forerunners == nullptr) continue;
        std::ranges::copy_if(*storage.forerunners, std::back_inserter(all),
                             [](const Forerunner& each) { return !each.owner->has_ended(); });
    }
}

bool keeps_virtual_tables(const Instance& from, const Instance& to) {
    return std::ranges::all_of(from.image().variables(), [&](const Variable& old) {
        if (!is_virtual_table(old.name) || !from.is_loaded(old)) return true;
        const Variable* const now = successor(old, from.image().variables(), to.image().variables());
        return now != nullptr && to.elsewhere.contains(now->symbol);
    });
}

bool keeps_code_addresses(const Instance& from, const Instance& to) {
    if (!may_keep_code_addresses(from.image())) return true;
    const auto& listed = from.heritage.listed_functions;
    if (!keeps_virtual_tables(from, to) || !listed || listed != to.heritage.listed_functions) return false;
    return std::ranges::all_of(*listed, [&](const auto& each) { return has_same_table(from, to, each.second); });
}

}  // namespace cuload::detail
