#include "image/build_record.hpp"

#include <algorithm>

namespace cuload::detail {

void BuildRecord::note_types(const Symbols& symbols) {
    for (const Variable& variable : symbols.variables) {
        if (variable.scalar == Scalar::unknown && !variable.holds_function_pointer) continue;
        types[variable.symbol] = {{variable.scalar}, variable.holds_function_pointer};
    }
    for (const KernelInfo& kernel : symbols.kernels) {
        std::vector<Scalar>& scalars = types[kernel.symbol].scalars;
        scalars.clear();
        for (const Parameter& parameter : kernel.params) scalars.push_back(parameter.scalar);
    }
}

void BuildRecord::apply_types(Symbols& symbols) const {
    for (Variable& variable : symbols.variables) {
        const auto note = types.find(variable.symbol);
        if (note == types.end() || note->second.scalars.size() != 1) continue;
        if (variable.scalar == Scalar::unknown) variable.scalar = note->second.scalars.front();
        variable.holds_function_pointer |= note->second.holds_function_pointer;
    }
    for (KernelInfo& kernel : symbols.kernels) {
        const auto note = types.find(kernel.symbol);
        if (note == types.end() || note->second.scalars.size() != kernel.params.size()) continue;
        for (std::size_t i = 0; i < kernel.params.size(); ++i) {
            if (kernel.params[i].scalar == Scalar::unknown) kernel.params[i].scalar = note->second.scalars[i];
        }
    }
}

void BuildRecord::inherit(const BuildRecord& input) {
    log.insert(0, input.log);
    warnings.insert(warnings.begin(), input.warnings.begin(), input.warnings.end());
    headers.insert(headers.end(), input.headers.begin(), input.headers.end());
    std::ranges::sort(headers);
    headers.erase(std::ranges::unique(headers).begin(), headers.end());
    aliases.insert(input.aliases.begin(), input.aliases.end());
    types.insert(input.types.begin(), input.types.end());
}

}  // namespace cuload::detail
