#include "diagnose/host_calls.hpp"

#include <algorithm>

#include "image/ptx/instruction.hpp"
#include "names/demangle.hpp"
#include "names/name_index.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The line of source in the last `.loc FILE LINE COLUMN` before this instruction.
int source_line_of(const ptx::Instruction& instruction, std::string_view body) {
    const std::string_view before{body.data(), instruction.opcode.data()};
    const std::size_t location = before.rfind(".loc\t");
    return location == npos ? 0 : leading_number<int>(after(before.substr(location), " ")).value_or(0);
}

}  // namespace

const HostCall* find_reached(std::span<const HostCall> calls, const Image& debug_ptx, Callers callers) {
    using Role = ptx::Statement::Role;
    const ptx::Graph& graph = debug_ptx.data().graph();
    ptx::Indices roots;
    for (std::size_t i = 0; i < graph.size(); ++i) {
        const bool is_exported = callers == Callers::other_modules && graph[i].linkage == Linkage::external;
        if (graph[i].role == Role::kernel || graph[i].role == Role::variable || is_exported) roots.insert(i);
    }
    for (const std::size_t index : graph.reached_from(roots, [](std::size_t) { return true; })) {
        const ptx::Statement& function = graph[index];
        if (!function.is_code()) continue;
        for (const ptx::Instruction& each : ptx::instructions_of(function.body)) {
            if (each.opcode != "call" || graph.outline().by_name.contains(each.values.at(0))) continue;
            // An inlined caller is known only by its line, and an implicit constructor only by its name.
            const std::string name = bare_name(source_name(function.name));
            const auto found = std::ranges::find_if(calls, [&](const HostCall& call) {
                return call.remark.line == source_line_of(each, function.body) || bare_name(call.caller) == name;
            });
            if (found != calls.end()) return &*found;
        }
    }
    return nullptr;
}

}  // namespace cuload::detail
