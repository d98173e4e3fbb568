#include "diagnose/compile_warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "image/ptx/instruction.hpp"
#include "names/demangle.hpp"
#include "names/name_index.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The front end's numbers, which stay the same from one release to the next.
enum WarningNumber {
    unknown_pragma = 161,
    unknown_attribute = 1097,
    attribute_out_of_place = 1835,
    attribute_ignored = 1866,
    host_call = 20011,
    constexpr_host_call = 20013,
    shared_initialiser = 20054,
};

struct Warning {
    Remark remark;
    int number;
    /// The line of source, where the log quotes it.
    std::string_view quotation;
};

/// Each is "FILE(LINE): warning #NUMBER-D: TEXT".
std::vector<Warning> warnings_in(std::string_view log) {
    std::vector<Warning> warnings;
    const std::vector<std::string_view> lines = split(log, '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) {
        const std::size_t end = lines[i].find("): warning #");
        const std::size_t start = lines[i].substr(0, end).rfind('(');
        if (end == std::string_view::npos || start == std::string_view::npos) continue;
        const std::string_view rest = after(lines[i].substr(end), "#");
        warnings.push_back(
            {{std::string{lines[i].substr(0, start)}, leading_number<int>(lines[i].substr(start + 1)).value_or(0),
              std::string{after(rest, ": ")}},
             leading_number<int>(rest).value_or(0),
             i + 1 < lines.size() ? trim(lines[i + 1]) : ""});
    }
    return warnings;
}

/// nvcc warns of a host call once as it parses, even in a template that no device code uses. It warns again when it
/// makes the device code, and then quotes no line of source, but the callee's parameters unless that is C.
bool is_in_device_code(std::string_view callee, std::string_view quotation) {
    return contains(replace_all(callee, "operator()", ""), "(") || (quotation.empty() && !callee.empty());
}

/// The line of source in the last `.loc FILE LINE COLUMN` before this instruction.
int source_line_of(const ptx::Instruction& instruction, std::string_view body) {
    const std::string_view before{body.data(), instruction.opcode.data()};
    const std::size_t location = before.rfind(".loc\t");
    return location == npos ? 0 : leading_number<int>(after(before.substr(location), " ")).value_or(0);
}

/// libcu++ has functions that must be called to set these up in any case.
bool is_set_up_by_hand(std::string_view quotation) {
    return contains(quotation, "barrier") || contains(quotation, "pipeline_shared_state");
}

bool is_about_messages(std::string_view pragma) {
    const std::string words = replace_all(after(pragma, "pragma"), " ", "");
    return starts_with_any(words, {"GCCdiagnostic", "clangdiagnostic", "warning", "region", "endregion", "mark"});
}

}  // namespace

std::string Remark::str() const { return fmt::format("{}:{}: {}", file, line, text); }

std::vector<PointerCall> pointer_calls(const Image& debug_ptx, Callers callers) {
    using Role = ptx::Role;
    const ptx::Graph& graph = debug_ptx.data().graph();
    ptx::Indices roots;
    for (std::size_t i = 0; i < graph.size(); ++i) {
        const bool is_exported = callers == Callers::other_modules && graph[i].linkage == Linkage::external;
        if (graph[i].role == Role::kernel || graph[i].role == Role::variable || is_exported) roots.insert(i);
    }
    std::vector<PointerCall> calls;
    for (const std::size_t index : graph.reached_from(roots, [](std::size_t) { return true; })) {
        const ptx::Statement& function = graph[index];
        std::set<std::string_view> nulls;
        for (const ptx::Instruction& each : ptx::instructions_of(function.is_code() ? function.body : "")) {
            if (each.opcode == "mov" && each.values.size() == 2 && each.values[1] == "0") nulls.insert(each.values[0]);
            if (each.opcode != "call" || graph.outline().by_name.contains(each.values.at(0))) continue;
            calls.push_back({bare_name(source_name(function.name)), source_line_of(each, function.body),
                             nulls.contains(each.values[0])});
        }
    }
    return calls;
}

bool HostCall::is(const PointerCall& call) const noexcept {
    if (callee == Callee::unplaced) return !call.is_null && call.line == remark.line && call.caller == caller;
    // An inlined caller is known only by its line, and an implicit constructor only by its name.
    return call.is_null && (call.line == remark.line || call.caller == caller);
}

std::vector<HostCall> host_calls(std::string_view log) {
    using enum HostCall::Callee;
    std::vector<HostCall> calls;
    for (auto& [remark, number, quotation] : warnings_in(log)) {
        const std::string callee{between(remark.text, "function(\"", "\") from")};
        const bool is_placed = is_in_device_code(callee, quotation);
        if (number != host_call && (number != constexpr_host_call || !is_placed)) continue;
        const bool is_of_std = number == constexpr_host_call && contains(callee.substr(0, callee.find('(')), "std::");
        const std::string caller =
            replace_all(between(after(remark.text, "\") from"), "function(\"", "\")"), "[subobject]", "");
        remark.text = fmt::format("{} calls the host function {}, which nvcc leaves out of device code",
                                  excerpt(caller), excerpt(callee));
        calls.push_back({std::move(remark), bare_name(caller), is_of_std ? constexpr_of_std : other});
        if (!is_placed) calls.back().callee = unplaced;
    }
    return calls;
}

std::vector<Remark> constructors_left_out(std::string_view log) {
    std::vector<Remark> remarks;
    for (auto& [remark, number, quotation] : warnings_in(log)) {
        if (number != shared_initialiser || is_set_up_by_hand(quotation)) continue;
        remark.text =
            "the constructor of a __shared__ variable is not run; give its type an empty constructor, and set its "
            "value in the kernel";
        if (std::ranges::count(remarks, remark) == 0) remarks.push_back(std::move(remark));
    }
    return remarks;
}

std::vector<Remark> ignored_by_nvrtc(std::string_view log) {
    std::vector<Remark> remarks;
    for (auto& [remark, number, quotation] : warnings_in(log)) {
        const bool pragma = number == unknown_pragma && !is_about_messages(quotation);
        if (!pragma && number != unknown_attribute && number != attribute_out_of_place && number != attribute_ignored)
            continue;
        remark.text = fmt::format("NVRTC ignores {} on this line", pragma ? "the pragma" : "an attribute");
        remarks.push_back(std::move(remark));
    }
    return remarks;
}

std::vector<std::string> externs_made_static(std::string_view log) {
    std::vector<std::string> names;
    for (const std::string_view line : split(log, '\n')) {
        const std::string_view name =
            between(line, "extern declaration of the entity ", " is treated as a static definition");
        if (!name.empty() && std::ranges::count(names, name) == 0) names.emplace_back(name);
    }
    return names;
}

}  // namespace cuload::detail
