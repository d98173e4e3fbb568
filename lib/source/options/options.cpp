#include "source/options/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "source/options/option_reader.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// What the raw options ask of the steps after the compiler. Of two that disagree, the later counts.
struct Lifted {
    std::optional<int> max_registers;
    std::optional<int> optimization;
    bool relocatable = false;
    bool debug = false;
    bool line_info = false;
    std::vector<std::string> ptxas_flags;

    /// Takes the next option if the compiler and ptxas spell it alike.
    bool take_shared(OptionReader& reader) {
        constexpr int most_registers = 255;
        if (const auto count = reader.take_value({"--maxrregcount", "-maxrregcount"})) {
            const std::optional<int> number = whole_number<int>(*count);
            // What is no number becomes one that the plan refuses.
            max_registers = number == 0 ? std::nullopt : std::optional{std::min(number.value_or(0), most_registers)};
        } else if (reader.take_flag({"-lineinfo", "--generate-line-info"})) {
            line_info = true;
        } else {
            return false;
        }
        return true;
    }

    void read_for_ptxas(std::string_view value) {
        for (OptionReader reader{handed_on(value)}; !reader.done();) {
            if (take_shared(reader) || reader.take_flag({"-v", "--verbose"})) continue;
            if (const auto level = reader.take_value({"-O", "--opt-level"})) {
                optimization = whole_number<int>(*level).value_or(-1);
            } else {
                ptxas_flags.push_back(reader.take());
            }
        }
    }
};

std::vector<std::string> floating_point_flags(const std::vector<std::string>& options) {
    std::map<std::string_view, bool> settings;
    for (OptionReader reader{options}; !reader.done();) {
        if (reader.take_flag({"--use_fast_math", "-use_fast_math"})) {
            settings.insert({{"ftz", true}, {"prec-div", false}, {"prec-sqrt", false}});  // what is named wins
        } else if (const auto flushes = reader.take_value({"--ftz", "-ftz"})) {
            settings["ftz"] = *flushes != "false";
        } else if (const auto division = reader.take_value({"--prec-div", "-prec-div"})) {
            settings["prec-div"] = *division != "false";
        } else if (const auto root = reader.take_value({"--prec-sqrt", "-prec-sqrt"})) {
            settings["prec-sqrt"] = *root != "false";
        } else if (const auto fuses = reader.take_value({"--fmad", "-fmad"})) {
            settings["fma"] = *fuses != "false";
        } else {
            reader.take();
        }
    }
    std::vector<std::string> flags;
    flags.reserve(settings.size());
    for (const auto& [name, is_on] : settings) flags.push_back(fmt::format("-{}={:d}", name, is_on));
    return flags;
}

}  // namespace

CompileOptions normalised(CompileOptions options) {
    std::vector<std::string>& kept = options.options;
    for (OptionReader reader{std::exchange(kept, {})}; !reader.done();) {
        if (const auto folder = reader.take_value({"-I", "--include-path"})) {
            options.include_paths.emplace_back(*folder);
        } else if (const auto system = reader.take_value({"-isystem", "--system-include"})) {
            kept.push_back(std::string{system_folder} + absolute_path(*system));
        } else if (const auto quoted = reader.take_value({"-iquote"})) {
            kept.push_back(std::string{quote_folder} + absolute_path(*quoted));
        } else if (const auto last = reader.take_value({"-idirafter"})) {
            kept.push_back(std::string{last_folder} + absolute_path(*last));
        } else if (const auto header = reader.take_value({"-include", "--pre-include"})) {
            kept.push_back(std::string{pre_include} + (is_file(*header) ? absolute_path(*header) : *header));
        } else if (const auto macro = reader.take_value({"-D", "--define-macro"})) {
            kept.push_back("-D" + *macro);
        } else if (const auto name = reader.take_value({"-U", "--undefine-macro"})) {
            kept.push_back("-U" + *name);
        } else {
            kept.push_back(reader.take());
        }
    }
    for (Path& folder : options.include_paths) folder = absolute_path(folder.str());
    if (Path& database = options.compile_commands; !database.str().empty()) database = absolute_path(database.str());
    return options;
}

void lift_raw_options(Task& task) {
    CompileOptions& compile = task.options.compile;
    Lifted lifted;
    bool fuses = true;
    bool is_optimised = false;
    for (OptionReader reader{std::exchange(compile.options, {})}; !reader.done();) {
        if (lifted.take_shared(reader)) continue;
        if (const auto flags = reader.take_value({"-Xptxas", "--ptxas-options"})) {
            lifted.read_for_ptxas(*flags);
        } else if (const auto relocatable = reader.take_value({"-rdc", "--relocatable-device-code"})) {
            lifted.relocatable = *relocatable != "false";
        } else if (reader.take_flag({"-dc", "--device-c"})) {
            lifted.relocatable = true;
        } else if (reader.take_flag({"-G", "--device-debug"})) {
            lifted.debug = true;
        } else if (const auto optimises = reader.take_value({"--dopt", "-dopt"})) {
            is_optimised = true;
            compile.options.push_back("--dopt=" + *optimises);
        } else if (const auto fmad = reader.take_value({"--fmad", "-fmad"})) {
            fuses = *fmad != "false";
            compile.options.push_back("--fmad=" + *fmad);
        } else {
            compile.options.push_back(reader.take());
        }
    }
    JitOptions& jit = task.options.jit;
    if (!jit.max_registers) jit.max_registers = lifted.max_registers;
    if (!jit.optimization) jit.optimization = lifted.optimization;
    // With -dopt, nvcc keeps -G from ptxas, which would otherwise fuse no multiply and add.
    if (lifted.debug && is_optimised) compile.options.emplace_back("-G");
    jit.debug |= lifted.debug && !is_optimised;
    jit.line_info |= lifted.line_info;
    compile.relocatable |= lifted.relocatable;
    task.ptxas_flags = std::move(lifted.ptxas_flags);
    // ptxas would still fuse what inline PTX multiplies and adds, as the arithmetic of __half does.
    if (!fuses) task.ptxas_flags.emplace_back(no_fusing);
    task.lto_flags = floating_point_flags(compile.options);
}

std::vector<std::string> values_of(std::span<const std::string> options, std::string_view start) {
    std::vector<std::string> values;
    for (const std::string& option : options) {
        if (option.starts_with(start)) values.push_back(option.substr(start.size()));
    }
    return values;
}

std::vector<std::string> user_folders(const CompileOptions& options) {
    std::vector<std::string> folders = values_of(options.options, quote_folder);
    for (const Path& folder : options.include_paths) folders.push_back(folder.str());
    for (const std::string_view kind : {system_folder, last_folder})
        std::ranges::move(values_of(options.options, kind), std::back_inserter(folders));
    return folders;
}

void make_unoptimised(std::vector<std::string>& flags) {
    std::erase_if(flags, [](std::string_view flag) {
        return starts_with_any(option_name(flag), {"dopt", "Ofc", "Ofast-compile", "lineinfo"});
    });
    // -G defines this macro, which could change a type.
    if (std::ranges::count(flags, "-G") == 0) flags.insert(flags.end(), {"-G", "-U__CUDACC_DEBUG__"});
}

bool is_about_precompiling(std::string_view option) noexcept {
    return starts_with_any(option_name(option), {"pch", "create-pch", "use-pch", "instantiate-templates-in-pch"});
}

bool only_defines_macros(std::string_view host_option) noexcept {
    return !contains(host_option, ",") &&
           starts_with_any(host_option,
                           {"-O", "-march=", "-mcpu=", "-msse", "-mavx", "-mfma", "-mf16c", "-fopenmp", "-ffast-math",
                            "-pthread", "-mssse", "-mbmi", "-mpopcnt", "-mlzcnt", "-fno-exceptions", "-fno-rtti"});
}

std::string macro_directives(const CompileOptions& options) {
    std::vector<std::string> defines = options.defines;
    std::ranges::move(values_of(options.options, "-D"), std::back_inserter(defines));
    std::string text;
    for (const std::string_view define : defines) {
        const std::size_t equals = define.find('=');
        text +=
            fmt::format("#define {} {}\n", define.substr(0, equals), equals == npos ? "1" : define.substr(equals + 1));
    }
    return text;
}

}  // namespace cuload::detail
