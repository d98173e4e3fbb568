#include "live/host_code.hpp"

#include <algorithm>

#include "jit/machine.hpp"
#include "source/compilers/invoke.hpp"
#include "source/options/options.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {
namespace {

std::string_view name_of(Language language) {
    if (language == Language::cuda) return "cu";
    return language == Language::c ? "c" : "c++";
}

/// An optimiser would mix the functions up, and inline some that only run on the device.
bool optimises(std::string_view flag) { return flag.starts_with("-Xcompiler=-O"); }

std::string run(const NvccJob& job) {
    const CompilerOutput output = run_nvcc(job);
    if (output.code) return std::string{output.code->text()};
    const std::vector<std::string_view> lines = split(output.log, '\n');
    const auto error = std::ranges::find_if(lines, [](std::string_view line) { return contains(line, "error"); });
    throw Error{Cause::compile_failed,
                fmt::format("the host code of {} does not compile: {}", file_name(job.name),
                            excerpt(error != lines.end() ? *error : output.log)),
                {.log = output.log}};
}

/// Without the marks of where each line came from, empty lines, or the device code, which nvcc writes as assembly.
std::string bare(std::string_view preprocessed) {
    std::string text;
    bool is_in_fatbin = false;
    for (const std::string_view line : split(preprocessed, '\n')) {
        const bool is_code = is_in_fatbin && line.starts_with("\".quad");
        is_in_fatbin = is_code || line.starts_with("\"fatbinData:");
        if (!is_code && !trim(line).empty() && !line.starts_with("# ")) text.append(trim(line)).push_back('\n');
    }
    return text;
}

}  // namespace

std::string HostCode::text_of(const Edition& edition, bool with_lines) const {
    const Language language = step_.command.language;
    // nvcc names a file's statics after its first definition, or after the process where it has none.
    std::string source = "int cuload_first_definition = 1;\n";
    std::vector<std::string> flags;
    for (const std::string& flag : edition.flags) {
        // nvcc runs the preprocessor twice, which would include these twice.
        if (flag.starts_with(pre_include)) source += fmt::format("#include \"{}\"\n", after(flag, "="));
        if (!flag.starts_with(pre_include) && !optimises(flag)) flags.push_back(flag);
    }
    source += "#line 1\n" + edition.text;
    for (const std::string_view macro : {"__FILE__", "__BASE_FILE__", "__DATE__", "__TIME__", "__TIMESTAMP__"})
        flags.insert(flags.end(), {fmt::format("-U{}", macro), fmt::format("-D{}=\"\"", macro)});
    if (!with_lines) flags.insert(flags.end(), {"-U__LINE__", "-D__LINE__=1"});

    const IncludeScan scan = edition.scan();
    const std::vector<Header> headers = headers_for(Compiler::nvcc, {}, scan);
    NvccJob job{source, edition.path, headers, scan.neighbours(), {"-E"}, {}, name_of(language)};
    if (language == Language::cuda) {
        job.flags = {"--cuda", "-arch=compute_" + arch_.str().substr(3), "-Xcudafe=--orig_src_path_name,source"};
        if (abilities_of(local_tools().nvcc().value_or(Version{})).nvcc_checks_syntax_only)
            job.flags.emplace_back("--fdevice-syntax-only");
    }
    add_flags(job, flags);
    return bare(run(job));
}

std::string HostCode::assembly_of(std::string_view text, const Edition& edition) const {
    // Every line is the first, for `__builtin_LINE`, and that of a system header, in which the compiler allows more.
    const std::string source = replace_all(fmt::format("\n{}", text), "\n", "\n# 1 \"host code\" 3\n");
    const std::set<std::string> no_neighbours;
    NvccJob job{source,
                edition.path,
                {},
                no_neighbours,
                {"-c", "-Xcompiler=-S"},
                {},
                step_.command.language == Language::c ? "c" : "c++"};
    std::ranges::copy_if(edition.flags, std::back_inserter(job.flags), [](std::string_view flag) {
        return starts_with_any(flag, {"-std=", "-Xcompiler="}) && !optimises(flag) && is_inert(flag);
    });
    return run(job);
}

const HostCode::Start& HostCode::start() const {
    return start_.get([&] {
        const Edition edition = step_.at_start();
        try {
            return Start{text_of(edition, false), false};
        } catch (const Error& error) {
            if (error.cause() != Cause::compile_failed) throw;
            return Start{text_of(edition, true), true};
        }
    });
}

std::map<std::string, std::set<std::string>> HostCode::changes_in(const Edition& saved,
                                                                  const std::list<BuildStep>& others) const {
    std::optional<std::string> text;
    const bool is_first = !start_.has_value();
    parallel_for(is_first ? 2 : 0, thread_count(0), [&](std::size_t job) {
        try {
            job == 0 ? static_cast<void>(start()) : static_cast<void>(text = text_of(saved, false));
        } catch (const Error&) {
            if (job == 0) throw;
        }
    });
    if (!text || start().needs_lines) text = text_of(saved, start().needs_lines);
    if (text == start().text) return {};

    std::optional<Assembly> now;
    const auto before = [&] {
        return &assembly_at_start_.get(
            [&] { return Assembly{assembly_of(start().text, saved), undefined_in(others)}; });
    };
    parallel_for(2, thread_count(0), [&](std::size_t job) {
        job == 0 ? static_cast<void>(before()) : static_cast<void>(now = Assembly{assembly_of(*text, saved)});
    });
    return before()->changes_in(now.value());
}

}  // namespace cuload::detail
