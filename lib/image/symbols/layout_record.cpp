#include "image/symbols/layout_record.hpp"

#include <algorithm>
#include <map>

#include "image/symbols/layout_decoder.hpp"
#include "image/types/types_record.hpp"
#include "names/demangle.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::string_view type_suffix = "_type";

/// A static's record is the one from its own file.
void give_to_variable(std::vector<Variable>& variables, const std::string& name, const std::string& file,
                      const TypeRef& type) {
    const Layout layout = layout_of(*type);
    const auto namesakes = std::ranges::equal_range(variables, name, {}, &Variable::name);
    for (Variable& owner : namesakes) {
        if (namesakes.size() > 1 && owner.file != file) continue;
        owner.layout = layout;
        if (owner.size >= type->size) owner.type = filling(owner.size, type);
        owner.holds_function_pointer |= std::ranges::count(layout.scalars, Kind::function_pointer, &Field::kind) != 0;
    }
}

void give_to_parameter(KernelInfo& kernel, std::size_t index, const TypeRef& type) {
    if (kernel.params[index].size != type->size) return;
    kernel.param_layouts.resize(kernel.params.size());
    kernel.param_layouts_inferred.resize(kernel.params.size());
    kernel.param_layouts[index] = layout_of(*type);
    if (!kernel.params[index].type) kernel.params[index].type = type;
}

void give_to_kernels(std::vector<KernelInfo>& kernels,
                     const std::map<std::string, std::vector<TypeRef>, std::less<>>& signatures,
                     const std::map<std::string, TypeRef, std::less<>>& types) {
    for (KernelInfo& kernel : kernels) {
        const std::vector<std::string_view> named = parameters_of(kernel.name);
        for (std::size_t i = 0; named.size() == kernel.params.size() && i < named.size(); ++i) {
            if (const auto type = types.find(named[i]); type != types.end()) give_to_parameter(kernel, i, type->second);
        }
        const auto signature = signatures.find(without_parameters(kernel.name));
        if (signature == signatures.end() || signature->second.size() != kernel.params.size()) continue;
        for (std::size_t i = 0; i < kernel.params.size(); ++i) give_to_parameter(kernel, i, signature->second[i]);
    }
}

}  // namespace

bool is_layout_record(std::string_view symbol) { return contains(symbol, layout_suffix); }

void attach_layouts(Symbols& symbols) {
    std::map<std::string, std::vector<TypeRef>, std::less<>> signatures;
    std::map<std::string, TypeRef, std::less<>> types;
    std::vector<std::string> records;
    std::vector<std::pair<ModuleTypes, std::string>> inferred;
    for (const Variable& record : symbols.variables) {
        if (!record.name.ends_with(layout_suffix)) continue;
        if (std::optional<ModuleTypes> all = decode_types(record)) {
            inferred.emplace_back(*std::move(all), record.file);
            records.push_back(record.name);
        }
        std::optional<LayoutRecord> decoded = decode_record(record);
        if (!decoded) continue;
        records.push_back(record.name);
        const std::string name = record.name.substr(0, record.name.size() - layout_suffix.size());
        if (decoded->of_kernel) {
            signatures[name] = std::move(decoded->types);
            continue;
        }
        give_to_variable(symbols.variables, name, record.file, decoded->types.front());
        if (name.ends_with(type_suffix))
            types[name.substr(0, name.size() - type_suffix.size())] = decoded->types.front();
    }
    if (!signatures.empty() || !types.empty()) give_to_kernels(symbols.kernels, signatures, types);
    for (const auto& record : inferred) {
        // The statics of two linked files that have the same name cannot be told apart.
        auto [undisputed, file] = record;
        for (const auto& other : inferred) {
            if (&other != &record && other.second == file) forget_disputed(undisputed, other.first);
        }
        give_types(symbols, undisputed, file);
    }
    std::erase_if(symbols.variables,
                  [&](const Variable& each) { return std::ranges::binary_search(records, each.name); });
}

}  // namespace cuload::detail
