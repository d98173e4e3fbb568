#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "commands.hpp"
#include "identifiers.hpp"
#include "output.hpp"

namespace cli {
namespace {

using cuload::Image;

/// A string literal, which compilers read a hundred times as fast as a list of numbers. Nothing in the
/// bytes can end it, or form a trigraph.
std::string literal(std::string_view bytes) {
    constexpr std::size_t line_length = 4000;
    std::string text = "\"";
    std::size_t line_start = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const auto c = static_cast<unsigned char>(bytes[i]);
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?') {
            text += bytes[i];
        } else {
            // An octal escape may be short unless a digit follows it.
            const bool padded = i + 1 < bytes.size() && bytes[i + 1] >= '0' && bytes[i + 1] <= '9';
            text += '\\';
            if (padded || c >= 64) text += static_cast<char>('0' + (c >> 6));
            if (padded || c >= 8) text += static_cast<char>('0' + (c >> 3 & 7));
            text += static_cast<char>('0' + (c & 7));
        }
        if (text.size() - line_start < line_length) continue;
        text += "\"\n\"";
        line_start = text.size();
    }
    return text + '"';
}

/// `fill<float, 4>` of `fill<float, 4>(float*)`.
std::string_view without_parameters(std::string_view name) {
    int depth = 0;
    for (std::size_t i = name.size(); name.ends_with(')') && i-- > 0;) {
        depth += (name[i] == ')' ? 1 : 0) - (name[i] == '(' ? 1 : 0);
        if (depth == 0) return name.substr(0, i);
    }
    return name;
}

/// A symbol whose name is an identifier already keeps it. Overloads take their parameters into theirs.
std::map<const cuload::Symbol*, std::string> choose_names(const std::vector<const cuload::Symbol*>& symbols,
                                                          Identifiers& identifiers) {
    std::map<std::string_view, int> overloads;
    for (const cuload::Symbol* symbol : symbols) ++overloads[without_parameters(symbol->name)];

    std::map<const cuload::Symbol*, std::string> names;
    for (const bool exact : {true, false}) {
        for (const cuload::Symbol* symbol : symbols) {
            const std::string_view head = without_parameters(symbol->name);
            const std::string wanted = identifier_from(overloads[head] > 1 ? symbol->name : head);
            if ((wanted == head) == exact) names[symbol] = identifiers.claim(wanted);
        }
    }
    return names;
}

std::string type_arguments(std::size_t size, cuload::Scalar scalar) {
    return fmt::format("<{}, ::cuload::Scalar::{}>", size, to_string(scalar));
}

/// Headers from the first release name such a symbol by its mangling, which that release could not read.
bool was_left_mangled(const cuload::Symbol& symbol) {
    if (symbol.name == symbol.symbol || symbol.symbol.starts_with("__nv_static_")) return false;
    char* const demangled = abi::__cxa_demangle(symbol.symbol.c_str(), nullptr, nullptr, nullptr);
    const bool failed = demangled == nullptr;
    std::free(demangled);
    return failed;
}

/// Where the names go. A namespace cannot share its name with a function of the C library, but a struct can.
struct Home {
    std::string name;
    bool is_struct = false;

    std::string_view storage() const { return is_struct ? "static" : "inline"; }
};

std::string constants(const cuload::Symbols& symbols, const Home& home) {
    std::vector<const cuload::Symbol*> all;
    std::vector<std::string> types;
    for (const cuload::Variable& variable : symbols.variables) {
        if (variable.name.starts_with('$')) continue;  // a string literal
        all.push_back(&variable);
        types.push_back("VariableName" + type_arguments(variable.size, variable.scalar));
    }
    for (const cuload::KernelInfo& kernel : symbols.kernels) {
        std::vector<std::string> parameters;
        parameters.reserve(kernel.params.size());
        for (const auto& [size, scalar] : kernel.params)
            parameters.push_back("::cuload::Param" + type_arguments(size, scalar));
        all.push_back(&kernel);
        types.push_back(fmt::format("KernelName<{}>", comma_list(parameters)));
    }

    Identifiers identifiers;
    for (const std::string& taken : {std::string{"image"}, std::string{"image_data"}, home.is_struct ? home.name : ""})
        identifiers.claim(taken);
    const auto names = choose_names(all, identifiers);
    std::string text;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const auto define = [&](const std::string& name) {
            text += fmt::format("{} constexpr ::cuload::{} {}{{{}}};\n", home.storage(), types[i], name,
                                literal(all[i]->symbol));
        };
        define(names.at(all[i]));
        if (was_left_mangled(*all[i])) define(identifiers.claim(identifier_from(all[i]->symbol)));
    }
    return text;
}

Home home_for(const EmbedFlags& flags) {
    if (flags.name_space.empty()) {
        const std::string name = identifier_from(std::filesystem::path{flags.inputs.files.front()}.stem().string());
        const InLibc clash = find_in_libc(name);
        return {clash == InLibc::type ? name + '_' : name, clash == InLibc::function};
    }
    for (std::size_t start = 0; start <= flags.name_space.size();) {
        const std::size_t end = std::min(flags.name_space.find("::", start), flags.name_space.size());
        if (const std::string part = flags.name_space.substr(start, end - start); identifier_from(part) != part) {
            throw cuload::Error{cuload::Cause::invalid_argument,
                                fmt::format("'{}' cannot name a namespace", flags.name_space),
                                {.hint = "use identifiers, joined by ::"}};
        }
        start = end + 2;
    }
    return {flags.name_space};
}

Image image_to_embed(const EmbedFlags& flags) {
    Inputs inputs = flags.inputs;
    const std::string& file = inputs.files.front();
    if (!flags.cubin && !cuload::is_source_file(file))
        return Image::from_file(file, {inputs.load.image, inputs.load.limits});
    // Never this machine's GPU, so that the header is the same wherever it is built.
    if (inputs.archs.empty()) inputs.archs.push_back({cuload::Arch{75}, false});
    if (!flags.cubin) return build_image(inputs, cuload::Format::ptx);
    return build_image(inputs, inputs.archs.size() == 1 ? cuload::Format::cubin : cuload::Format::fatbin);
}

/// Only what make and ninja both read back as the same path.
std::string escaped_for_make(std::string_view path) {
    const auto has_no_escape = [](char c) {
        return static_cast<unsigned char>(c) < ' ' ||
               std::string_view{"\x7f;=%*?[]|\\<>^`\"'&"}.find(c) != std::string_view::npos;
    };
    // make takes ARCHIVE(MEMBER) apart, and ninja takes a colon at the end for the rule's own.
    if (std::ranges::any_of(path, has_no_escape) || path.ends_with(')') || path.ends_with(':') ||
        path.starts_with('~') || path.find(": ") != std::string_view::npos) {
        throw cuload::Error{cuload::Cause::invalid_argument,
                            fmt::format("the path {} cannot be written in a depfile", path),
                            {.hint = "rename it, or reach it through a link: make or ninja would misread it"}};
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

void embed(const EmbedFlags& flags, Style style) {
    const std::string& file = flags.inputs.files.front();
    const Home home = home_for(flags);
    const Image image = image_to_embed(flags);
    std::string rule;
    if (!flags.depfile.empty()) {
        rule = fmt::format("{}: {}", escaped_for_make(flags.output), escaped_for_make(file));
        for (const std::string& header : image.headers()) rule += " \\\n  " + escaped_for_make(header);
    }
    const std::string_view bytes{reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()};

    write_file(flags.output,
               fmt::format(R"(// Written by cuload embed. Do not edit.
#pragma once

#include <cuload/embedded.hpp>

// NOLINTBEGIN
{opening} {name} {{

{constants}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
alignas(16) {storage} constexpr char image_data[] =
{bytes};
#pragma GCC diagnostic pop

{storage} constexpr ::cuload::EmbeddedImage image{{image_data, sizeof image_data - 1, {file}}};

}}{closing}
// NOLINTEND
)",
                           fmt::arg("opening", home.is_struct ? "struct" : "namespace"), fmt::arg("name", home.name),
                           fmt::arg("constants", constants(cuload::list_symbols(image), home)),
                           fmt::arg("storage", home.storage()), fmt::arg("bytes", literal(bytes)),
                           fmt::arg("file", literal(std::filesystem::path{file}.filename().string())),
                           fmt::arg("closing", home.is_struct ? ";" : "")),
               flags.inputs.files);

    if (!rule.empty()) write_file(flags.depfile, rule + '\n', flags.inputs.files);
    print_written(flags.output, image, style);
}

}  // namespace cli
