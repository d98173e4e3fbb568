#include "diagnose/compile_errors.hpp"

#include <algorithm>

#include "diagnose/logs.hpp"
#include "image/symbols.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The standard headers that libcu++ has a counterpart of.
constexpr std::string_view device_headers[] = {
    "array",
    "atomic",
    "barrier",
    "bit",
    "bitset",
    "cassert",
    "cfloat",
    "chrono",
    "climits",
    "cmath",
    "complex",
    "concepts",
    "cstddef",
    "cstdint",
    "cstdlib",
    "cstring",
    "ctime",
    "functional",
    "initializer_list",
    "iterator",
    "limits",
    "mdspan",
    "numbers",
    "numeric",
    "optional",
    "ratio",
    "span",
    "tuple",
    "type_traits",
    "utility",
    "variant",
};

constexpr std::string_view built_in_headers[] = {"stdio.h", "cstdio", "math.h", "stdlib.h", "string.h", "assert.h"};

bool is_among(std::string_view name, const auto& names) { return std::ranges::find(names, name) != std::end(names); }

std::string hint_for_header(std::string_view header) {
    if (is_among(header, built_in_headers)) {
        return fmt::format(
            "NVRTC has no host headers: remove <{}>; printf, malloc, memcpy, assert and the math functions are built "
            "in",
            header);
    }
    const std::string modern =
        header.ends_with(".h") ? fmt::format("c{}", header.substr(0, header.size() - 2)) : std::string{header};
    if (is_among(modern, device_headers)) {
        return fmt::format("NVRTC has no host headers: include <cuda/std/{}> instead, and write cuda::std:: for std::",
                           modern);
    }
    if (header.starts_with("cuda") || header.starts_with("cooperative_groups") || header.starts_with("crt/")) {
        return "the toolkit's headers were not found; cuload doctor shows where it looked";
    }
    if (header.find_first_of("./") == std::string_view::npos) {
        return fmt::format(
            "NVRTC has no host headers such as <{}>: keep host code out with #ifndef __CUDACC_RTC__, or look in "
            "<cuda/std/...>",
            header);
    }
    return "add its folder to CompileOptions::include_paths (the tool's -I)";
}

std::string hint_for(std::string_view complaint) {
    if (const std::string_view header = between(complaint, "open source file \"", "\""); !header.empty()) {
        return hint_for_header(header);
    }
    if (contains(complaint, "without execution space annotations") || contains(complaint, "__host__ function")) {
        return "mark the function __device__, or keep host code out with #ifndef __CUDACC_RTC__";
    }
    if (contains(complaint, "without memory space annotations"))
        return "mark the variable __device__ or __constant__, or make it constexpr";
    if (contains(complaint, "int8_t\" is undefined") || contains(complaint, "int16_t\" is undefined") ||
        contains(complaint, "int32_t\" is undefined") || contains(complaint, "int64_t\" is undefined")) {
        return "include <cuda/std/cstdint>, and write cuda::std:: before the type";
    }
    if (contains(complaint, "gpu-architecture"))
        return "this toolkit cannot build for that GPU; point CULOAD_TOOLKIT at one that can";
    return "correct the source at that line; the compiler's log has every error";
}

}  // namespace

bool wants_relocatable_code(std::string_view log) {
    return contains(log, "device-side kernel launch") || contains(log, "requires separate compilation") ||
           is_device_runtime(between(log, "Unresolved extern function '", "'"));
}

Error explain_compile_failure(std::string_view name, const std::string& log) {
    const std::vector<std::string_view> lines = split(log, '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) {
        // "FILE(LINE): error: TEXT", with the source line after it
        const std::string_view line = lines[i];
        const std::size_t place_end = std::min(line.find("): error"), line.find("): catastrophic error"));
        const std::size_t place_start = line.substr(0, place_end).rfind('(');
        if (place_end == std::string_view::npos || place_start == std::string_view::npos) continue;

        const std::string_view complaint = after(line.substr(place_end + 3), ": ");
        ErrorDetails details{.hint = hint_for(complaint),
                             .log = log,
                             .file = std::string{line.substr(0, place_start)},
                             .line = leading_number<int>(line.substr(place_start + 1)).value_or(0)};
        if (details.file == "__nv_name_map") {
            details.hint =
                "each expression in CompileOptions::instantiate must name one kernel or variable of the source";
        }
        std::string message = fmt::format("{}:{}: {}", details.file, details.line, complaint);
        if (i + 1 < lines.size()) message += fmt::format("\n  {} | {}", details.line, excerpt(lines[i + 1]));
        return {Cause::compile_failed, message, details};
    }

    const std::string complaint = in_plain_terms(first_complaint(log).text);
    const std::string message = fmt::format("{}: {}", name, complaint);
    if (contains(complaint, "Unresolved extern")) {
        return {Cause::undefined_symbol,
                message,
                {.hint = "link it with the file that defines that, and compile both as relocatable code (-rdc=true)",
                 .log = log}};
    }
    if (is_limit(complaint)) return {Cause::resource_limit, message, {.hint = hint_for_limit(complaint), .log = log}};
    return {Cause::compile_failed, message, {.hint = hint_for(complaint), .log = log}};
}

}  // namespace cuload::detail
