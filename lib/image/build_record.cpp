#include "image/build_record.hpp"

#include <algorithm>

#include "image/image_data.hpp"

namespace cuload::detail {

namespace {

void note_symbols(TypeNotes& types, const Symbols& symbols, std::string_view file) {
    for (const Variable& variable : symbols.variables) {
        types[variable.symbol] = {{variable.scalar},
                                  variable.holds_function_pointer,
                                  variable.alignment,
                                  std::string{variable.linkage == Linkage::local ? file : ""}};
    }
    for (const KernelInfo& kernel : symbols.kernels) {
        TypeNote& note = types[kernel.symbol] = {
            .dynamic_shared = kernel.dynamic_shared, .grid_sync = kernel.grid_sync, .whole = symbols.undefined.empty()};
        for (const Parameter& parameter : kernel.params) note.scalars.push_back(parameter.scalar);
    }
}

}  // namespace

void BuildRecord::note_types(const ptx::Outline& outline) {
    note_symbols(types, outline.symbols, {});
    note_aligned_shared(outline);
    indirect_calls = outline.calls_indirectly ? IndirectCalls::some : IndirectCalls::none;
}

void BuildRecord::note_aligned_shared(const ptx::Outline& outline) {
    for (const ptx::Statement& each : outline.statements) {
        if (each.is_over_aligned_dynamic_shared())
            types[std::string{each.name}] = {.alignment = each.alignment, .dynamic_shared = true};
    }
}

void BuildRecord::note_link_input(const Image& input, bool one_of_several) {
    note_symbols(types, input.symbols(), one_of_several ? file_name(input.name()) : "");
    indirect_calls =
        std::max(indirect_calls, may_keep_code_addresses(input) ? IndirectCalls::some : IndirectCalls::none);
}

void BuildRecord::apply_types(Symbols& symbols) const {
    symbols.variables.insert(symbols.variables.end(), type_records.begin(), type_records.end());
    for (Variable& variable : symbols.variables) {
        const auto note = types.find(variable.symbol);
        if (note == types.end() || note->second.scalars.size() != 1) continue;
        if (variable.scalar == Scalar::unknown) variable.scalar = note->second.scalars.front();
        variable.holds_function_pointer |= note->second.holds_function_pointer;
        if (variable.alignment == 0) variable.alignment = note->second.alignment;
        if (variable.file.empty()) variable.file = note->second.file;
    }
    for (KernelInfo& kernel : symbols.kernels) {
        const auto note = types.find(kernel.symbol);
        if (note == types.end() || note->second.scalars.size() != kernel.params.size()) continue;
        kernel.dynamic_shared = note->second.dynamic_shared || (kernel.dynamic_shared && !note->second.whole);
        kernel.grid_sync |= note->second.grid_sync;
        for (std::size_t i = 0; i < kernel.params.size(); ++i) {
            if (kernel.params[i].scalar == Scalar::unknown) kernel.params[i].scalar = note->second.scalars[i];
        }
    }
}

void BuildRecord::inherit(const BuildRecord& input) {
    log.insert(0, input.log);
    from_source |= input.from_source;
    from_cache &= input.from_cache || !input.from_source;
    warnings.insert(warnings.begin(), input.warnings.begin(), input.warnings.end());
    route.insert(route.begin(), input.route.begin(), input.route.end());
    headers.insert(headers.end(), input.headers.begin(), input.headers.end());
    std::ranges::sort(headers);
    headers.erase(std::ranges::unique(headers).begin(), headers.end());
    made_with.insert(input.made_with.begin(), input.made_with.end());
    aliases.insert(input.aliases.begin(), input.aliases.end());
    type_records.insert(type_records.end(), input.type_records.begin(), input.type_records.end());
    types.insert(input.types.begin(), input.types.end());
}

}  // namespace cuload::detail
