#include "depfile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cuload/error.hpp>

namespace cli {
namespace {

bool has_any(std::string_view path, std::string_view characters) {
    return path.find_first_of(characters) != std::string_view::npos;
}

/// make takes ARCHIVE(MEMBER) apart, and ninja takes a colon at the end for the rule's own.
bool may_be_misread(std::string_view path) {
    return has_any(path, "\t\x7f;*?[]|\\<>^`\"'&") || path.ends_with(')') || path.ends_with(':') ||
           path.starts_with('~') || path.find(": ") != std::string_view::npos;
}

std::string escaped(std::string_view path) {
    if (has_any(path, "\n\r")) {
        throw cuload::Error{cuload::Cause::invalid_argument,
                            fmt::format("the path {} cannot be written in a depfile", path),
                            {.hint = "rename it, or reach it through a link: it has a line break"}};
    }
    std::string text;
    for (const char c : path) {
        if (c == ' ' || c == '#' || c == ':') text += '\\';
        if (c == '$') text += '$';
        text += c;
    }
    return text;
}

}  // namespace

std::string make_rule(const std::string& output, const std::string& source, const std::vector<std::string>& headers,
                      std::vector<std::string>& warnings) {
    std::vector<std::string> inputs{source};
    inputs.insert(inputs.end(), headers.begin(), headers.end());

    const auto odd = std::ranges::find_if(inputs, may_be_misread);
    const bool odd_output = may_be_misread(output) || has_any(output, "=%");
    if (odd_output || odd != inputs.end()) {
        warnings.push_back(
            fmt::format("make or ninja may misread the path {} in the depfile, and then embed in every "
                        "build or miss an edit; rename it, or reach it through a link",
                        odd_output ? output : *odd));
    }

    // make takes a first prerequisite with = in it for the setting of a variable.
    if (has_any(source, "=")) inputs.insert(inputs.begin(), "/dev/null");
    std::string rule = escaped(output) + ':';
    for (const std::string& input : inputs) rule += " \\\n  " + escaped(input);
    return rule + '\n';
}

}  // namespace cli
