#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "commands.hpp"
#include "depfile.hpp"
#include "identifiers.hpp"
#include "offsets.hpp"
#include "output.hpp"
#include "spelling.hpp"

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

/// Where the names go. A namespace cannot share its name with a function of the C library, but a struct can.
struct Home {
    std::string name;
    bool is_struct = false;

    /// Goes into each symbol, so that neither the linker nor the loader takes another header's names for these.
    std::string tag{};

    std::string opening() const {
        return is_struct ? fmt::format("struct {} {}", attribute(), name) : "namespace " + name;
    }
    std::string storage() const { return is_struct ? "static" : attribute() + " inline"; }

private:
    std::string attribute() const { return fmt::format("[[gnu::abi_tag(\"{}\")]]", tag); }
};

std::string constants(const cuload::Symbols& symbols, const Home& home, bool with_offsets) {
    OffsetChecks offsets;
    const auto checked = [&](const std::string& type, const std::optional<cuload::Layout>& layout) {
        return with_offsets && layout ? offsets.checked(type, *layout) : type;
    };
    std::vector<const cuload::Symbol*> all;
    std::vector<std::string> types;
    for (const cuload::Variable& variable : symbols.variables) {
        if (variable.name.starts_with('$')) continue;  // a string literal
        all.push_back(&variable);
        types.push_back(
            checked("::cuload::VariableName" + type_arguments(variable.size, variable.scalar), variable.layout));
    }
    for (const cuload::KernelInfo& kernel : symbols.kernels) {
        std::vector<std::string> parameters;
        for (const cuload::Parameter& each : kernel.params) {
            const std::string plain = "::cuload::Param" + type_arguments(each.size, each.scalar);
            parameters.push_back(
                kernel.param_layouts.empty() ? plain : checked(plain, kernel.param_layouts[parameters.size()]));
        }
        all.push_back(&kernel);
        types.push_back(fmt::format("::cuload::KernelName<{}>", comma_list(parameters)));
    }

    Identifiers identifiers;
    for (const std::string& taken : {std::string{"image"}, std::string{"image_data"}, home.is_struct ? home.name : ""})
        identifiers.claim(taken);
    const auto names = choose_names(all, identifiers);
    std::string text = offsets.definitions();
    for (std::size_t i = 0; i < all.size(); ++i) {
        const std::string symbol = literal(all[i]->symbol);
        const bool has_base = types[i].starts_with("::cuload::WithOffsets");
        text += fmt::format("{} constexpr {} {}{{{}}};\n", home.storage(), types[i], names.at(all[i]),
                            has_base ? '{' + symbol + '}' : symbol);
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

/// What the flags ask for, and an image that is embedded as it is cannot give.
std::vector<std::string> unused_flags(const Inputs& inputs, const Image& image) {
    std::vector<std::string> warnings;
    std::vector<std::string> held;
    for (const cuload::Entry& entry : image.entries())
        held.push_back(fmt::format("{} for {}", to_string(entry.kind), entry.arch.str()));
    if (!inputs.archs.empty()) {
        warnings.push_back(fmt::format(
            "--arch has no effect: {} is not source, and is embedded as it is, with {}; add --cubin to compile it",
            image.name(), comma_list(held)));
    }
    const auto is_define = [](const std::string& option) {
        return option.starts_with("-D") || option.starts_with("--define-macro");
    };
    if (!inputs.load.compile.defines.empty() || !inputs.load.compile.instantiate.empty() ||
        std::ranges::any_of(inputs.load.compile.options, is_define)) {
        throw cuload::Error{
            cuload::Cause::invalid_argument,
            fmt::format("{} is compiled already, so it cannot be given -D or --instantiate", image.name()),
            {.hint = "give its source, or leave the option out"}};
    }
    // An image that cuload built has its types already, and --no-types only keeps their offsets out of the header.
    const auto is_typed = [](const auto& symbol) { return symbol.layout.has_value(); };
    const auto has_types = [](const cuload::KernelInfo& kernel) { return !kernel.param_layouts.empty(); };
    const bool is_stored = inputs.load.compile.types == false || (std::ranges::any_of(image.variables(), is_typed) ||
                                                                  std::ranges::any_of(image.kernels(), has_types));
    if (inputs.load.compile != cuload::CompileOptions{.types = is_stored ? inputs.load.compile.types : std::nullopt})
        warnings.push_back(fmt::format("the compiler's options have no effect: {} is not source", image.name()));
    return warnings;
}

Image compiled(const EmbedFlags& flags) {
    Inputs inputs = flags.inputs;
    // Never this machine's GPU, so that the header is the same wherever it is built.
    if (inputs.archs.empty()) inputs.archs.push_back({cuload::Arch{75}, false});
    if (inputs.archs.size() == 1) return build_image(inputs, flags.cubin ? cuload::Format::cubin : cuload::Format::ptx);
    // Without PTX, a GPU that is not in the list could not run it at all.
    if (!flags.cubin && std::ranges::none_of(inputs.archs, &ArchFlag::is_virtual)) {
        for (const ArchFlag& real : flags.inputs.archs) inputs.archs.push_back({real.arch, true});
    }
    return build_image(inputs, cuload::Format::fatbin);
}

/// The definitions of `image_data` and `image`.
std::string data_for(const Image& image, const std::string& file, const Home& home) {
    constexpr std::size_t large = std::size_t{256} << 10;
    const std::string_view bytes{reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()};
    const XXH128_hash_t key = XXH3_128bits(bytes.data(), bytes.size());
    const bool is_keyed = image.format() == cuload::Format::ptx && bytes.size() >= large;
    return fmt::format(R"(alignas(16) {0} constexpr char image_data[] =
{1};
{0} constexpr ::cuload::EmbeddedImage image{{image_data, sizeof image_data - 1, {2}{3}}};)",
                       home.storage(), literal(bytes), literal(file),
                       is_keyed ? fmt::format(R"(, "{:016x}{:016x}")", key.high64, key.low64) : "");
}

std::string header_for(const Image& image, const std::string& file, Home home, bool with_offsets) {
    const std::string_view bytes{reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()};
    home.tag = fmt::format("x{:016x}", XXH64(bytes.data(), bytes.size(), XXH64(file.data(), file.size(), 0)));
    return fmt::format(R"(// Written by cuload embed. Do not edit.
#pragma once

#include <cuload/embedded.hpp>

// NOLINTBEGIN
{opening} {{

{constants}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
{data}
#pragma GCC diagnostic pop

}}{closing}
// NOLINTEND
)",
                       fmt::arg("opening", home.opening()),
                       fmt::arg("constants", constants(cuload::list_symbols(image), home, with_offsets)),
                       fmt::arg("data", data_for(image, file, home)), fmt::arg("closing", home.is_struct ? ";" : ""));
}

}  // namespace

void embed(const EmbedFlags& flags, Style style) {
    const Inputs& inputs = flags.inputs;
    const std::string& file = inputs.files.front();
    check_header_name(flags.output);
    const Home home = home_for(flags);
    const bool as_it_is = !flags.cubin && !cuload::is_source_file(file);
    const Image image = as_it_is ? Image::from_file(file, {inputs.load.image, inputs.load.limits}) : compiled(flags);

    std::vector<std::string> warnings = as_it_is ? unused_flags(inputs, image) : std::vector<std::string>{};
    std::vector<std::string> read = image.headers();
    if (const std::filesystem::path database = inputs.load.compile.compile_commands.str(); !database.empty())
        read.push_back(absolute(is_directory(database) ? database / "compile_commands.json" : database));
    const std::string rule = flags.depfile.empty() ? "" : make_rule(flags.output, file, read, warnings);
    if (inputs.load.strict && !warnings.empty())
        throw cuload::Error{
            cuload::Cause::invalid_argument, warnings.front(), {.hint = "without --strict this is a warning"}};

    const std::string name = std::filesystem::path{file}.filename().string();
    write_file(flags.output, header_for(image, name, home, inputs.load.compile.types.value_or(true)), inputs.files);
    if (!rule.empty()) write_file(flags.depfile, rule, inputs.files);
    print_written(flags.output, image, style, warnings);
}

}  // namespace cli
