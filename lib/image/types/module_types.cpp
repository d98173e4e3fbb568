#include "image/types/module_types.hpp"

#include <algorithm>

#include "names/name_index.hpp"

namespace cuload::detail {
namespace {

/// A few bytes of a record can describe a great many scalars, so the layouts of a module share this many. Every one
/// still gets a few. Lookups go by the types, and are checked in full either way.
class Budget {
public:
    std::size_t next() const noexcept { return std::clamp<std::size_t>(left_, 64, std::size_t{1} << 18); }
    void spend(const std::optional<Layout>& layout) noexcept {
        left_ -= std::min(left_, layout ? layout->scalars.size() : 0);
    }

private:
    std::size_t left_ = std::size_t{1} << 20;
};

void give_to_variable(Variable& variable, const ModuleTypes::OfVariable& told, std::size_t most_scalars) {
    variable.type = told.type;
    variable.read_only = told.read_only;
    if (variable.layout && !variable.layout_inferred) return;
    variable.layout_inferred = true;
    Layout& layout = variable.layout.emplace(layout_of(*told.type, most_scalars));
    // A variable may be aligned more than its type is, but a type's size is a multiple of its alignment.
    if (layout.kind == Kind::compound && told.alignment != 0)
        layout.alignment = std::min(told.alignment, layout.size & -layout.size);
    variable.holds_function_pointer |= std::ranges::count(layout.scalars, Kind::function_pointer, &Field::kind) != 0;
}

/// A parameter that is a `std::array` has the layout of the whole, and not of an element.
Layout layout_of_parameter(const TypeRef& type, std::size_t most_scalars) {
    if (!type->element) return layout_of(*type, most_scalars);
    return layout_of(*make_type({.form = Type::Form::structure,
                                 .size = type->size,
                                 .alignment = type->alignment,
                                 .members = {{"0", 0, type}}}),
                     most_scalars);
}

}  // namespace

void forget_disputed(ModuleTypes& types, const ModuleTypes& other) {
    const auto is_same = [](const TypeRef& a, const TypeRef& b) { return is_same_type(*a, *b); };
    for (const auto& [name, theirs] : other.variables) {
        const auto ours = types.variables.find(name);
        if (ours != types.variables.end() && !theirs.is_extern && !is_same(ours->second.type, theirs.type))
            types.variables.erase(ours);
    }
    for (const auto& [name, theirs] : other.kernels) {
        const auto ours = types.kernels.find(name);
        if (ours != types.kernels.end() &&
            !std::ranges::equal(ours->second, theirs, is_same, &ModuleTypes::OfParameter::type,
                                &ModuleTypes::OfParameter::type))
            types.kernels.erase(ours);
    }
}

bool fits(const ModuleTypes::OfVariable& told, const Variable& variable) noexcept {
    return told.type->size == variable.size;
}

bool fits(const std::vector<ModuleTypes::OfParameter>& told, const KernelInfo& kernel) noexcept {
    return std::ranges::equal(
        told, kernel.params, {}, [](const ModuleTypes::OfParameter& each) { return each.type->size; },
        &Parameter::size);
}

void give_types(Symbols& symbols, const ModuleTypes& types, std::string_view file) {
    Budget budget;
    const auto is_meant = [&](const Symbol& symbol) {
        return file.empty() || symbol.file.empty() || is_same_file(symbol.file, file);
    };
    for (Variable& variable : symbols.variables) {
        const auto told = types.variables.find(variable.name);
        if (told == types.variables.end() || !is_meant(variable) || !fits(told->second, variable)) continue;
        if (told->second.is_extern && variable.type && variable.type->from_compiler) continue;
        give_to_variable(variable, told->second, budget.next());
        budget.spend(variable.layout);
    }
    for (KernelInfo& kernel : symbols.kernels) {
        const auto told = types.kernels.find(kernel.name);
        if (told == types.kernels.end() || !is_meant(kernel) || !fits(told->second, kernel)) continue;
        kernel.param_layouts.resize(kernel.params.size());
        kernel.param_layouts_inferred.resize(kernel.params.size());
        for (std::size_t i = 0; i < kernel.params.size(); ++i) {
            const auto& [type, name] = told->second[i];
            Parameter& parameter = kernel.params[i];
            parameter.name = name;
            // A record from 0.3 tells no pointees, where the mangled name may have.
            if (type->pointee || !parameter.pointee) set_type(parameter, type, budget.next());
            budget.spend(parameter.pointee);
            if (kernel.param_layouts[i]) continue;
            kernel.param_layouts_inferred[i] = true;
            kernel.param_layouts[i] = layout_of_parameter(type, budget.next());
            budget.spend(kernel.param_layouts[i]);
        }
    }
    symbols.namespaces.insert(symbols.namespaces.end(), types.namespaces.begin(), types.namespaces.end());
}

}  // namespace cuload::detail
