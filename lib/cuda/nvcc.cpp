#include "cuda/nvcc.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cuda/toolkit.hpp"
#include "platform/process.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/threads/stop.hpp"

namespace cuload::detail {
namespace {

[[noreturn]] void fail_in_nvcc(std::string_view what, std::string log = {}) {
    throw Error{Cause::no_toolkit,
                fmt::format("{} {}", toolkit().nvcc, what),
                {.hint = "check that it compiles a file by itself; it needs a host compiler that it knows, and a "
                         "temporary folder",
                 .log = std::move(log)}};
}

void write(const std::string& path, std::string_view text) {
    if (!write_file(path, text)) fail_in_nvcc("cannot be given " + path);
}

/// As a response file and a #line both read it.
std::string in_quotes(std::string_view text) {
    return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string placed(std::string_view text, std::string_view name) {
    return fmt::format("#line 1 {}\n{}\n", replace_all(in_quotes(name), "\n", "\\n"), text);
}

/// The prerequisites of a make rule, as the preprocessor escapes them.
std::vector<std::string> prerequisites(std::string_view rule) {
    const std::string text = replace_all(replace_all(after(rule, ": "), " \\\n", " "), "$$", "$");
    std::vector<std::string> paths(1);
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text[i] == ' ' || text[i] == '\n') {
            paths.emplace_back();
            continue;
        }
        if (text[i] == '\\' && contains(" #:\t", {&text[i + 1], 1})) ++i;
        paths.back() += text[i];
    }
    std::erase(paths, "");
    return paths;
}

constexpr const char* flag_variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};

/// The flags in a variable, without those that silence warnings or choose an architecture.
std::string usable_flags(std::string_view flags) {
    constexpr std::string_view choosers[] = {"-arch",      "--gpu-architecture", "-code",
                                             "--gpu-code", "-gencode",           "--generate-code"};
    std::vector<std::string> kept;
    bool is_value = false;
    for (const std::string_view word : split(flags, ' ')) {
        if (word.empty() || std::exchange(is_value, false) || silences_warnings(word)) continue;
        if (std::ranges::count(choosers, word.substr(0, word.find('='))) == 0) {
            kept.emplace_back(word);
        } else {
            is_value = !contains(word, "=");
        }
    }
    return join(kept, " ");
}

/// Writes a header for each neighbour, which only includes the real one, and returns the folder for the source's copy.
/// -iquote would be simpler, but would serve the quoted names of every other header too.
std::string write_neighbours(const NvccJob& job, const std::string& root, const std::string& original) {
    std::size_t steps_up = 0;
    for (const std::string& name : job.neighbours)
        steps_up = std::max(steps_up, static_cast<std::size_t>(std::ranges::count(split(name, '/'), "..")));
    std::string copy = root + "/source";
    for (std::size_t i = 0; i < steps_up; ++i) copy += "/cuload_level";
    for (const std::string& name : job.neighbours) {
        if (std::ranges::count(job.headers, name, &Header::name) == 0)
            write(fmt::format("{}/{}", copy, name),
                  placed(fmt::format("#include \"{}/{}\"", original, name), job.name));
    }
    return copy;
}

CompilerOutput run_nvcc_in(const std::string& root, const NvccJob& job, const std::stop_token& stop) {
    const std::string folder = absolute_path(parent_of(job.name));
    const std::string link = root + "/original";
    std::error_code ignored;
    const bool can_be_included = folder.find_first_of("\"\r\n") == npos;
    if (!can_be_included) std::filesystem::create_directory_symlink(folder, link, ignored);

    // Statics are named after the file, so it keeps as much of its name as is safe.
    std::string file{file_name(job.name).substr(0, 200)};
    std::ranges::replace_if(file, [](char c) { return !is_letter(c) && !is_digit(c) && c != '.'; }, '_');
    if (file.find_first_not_of('.') == npos) file = "source";
    const std::string copy = write_neighbours(job, root, can_be_included ? folder : link) + '/' + file;
    write(copy, placed(job.source, job.name));
    for (const Header& header : job.headers) {
        if (header.name.starts_with('/') || contains(header.name, "..")) {
            fail(Cause::no_toolkit, fmt::format("nvcc cannot be given a header in memory called {}", header.name),
                 "give it a relative name without ..");
        }
        write(root + "/headers/" + header.name, placed(header.text, header.name));
    }
    std::string response = fmt::format("-MD -MF {0}/opened -iquote {0}/headers -I{0}/headers\n", root);
    for (const std::string& flag : job.preprocessor_flags) response += in_quotes(flag) + '\n';
    write(root + "/flags", response);

    // The path goes into the symbols of statics, which must not vary with the temporary folder.
    std::vector<std::string> command{toolkit().nvcc,
                                     "-Xcompiler=@" + root + "/flags",
                                     "-Xcicc=--orig_src_path_name," + file,
                                     "-x",
                                     std::string{job.language},
                                     copy,
                                     "-o",
                                     root + "/output"};
    command.insert(command.end(), job.flags.begin(), job.flags.end());
    std::vector<std::string> settings{"TMPDIR=" + root};
    std::string all_flags = join(job.flags, " ");
    for (const char* const name : flag_variables)
        all_flags += settings.emplace_back(fmt::format("{}={}", name, usable_flags(environment(name))));
    const ProgramRun ran = run_program(command, {}, stop, settings);
    if (ran.error) fail_in_nvcc("cannot start: " + ran.error.message());

    CompilerOutput result{.log = replace_all(replace_all(ran.messages, copy, job.name), link, folder)};
    if (ran.signal != 0) result.log += fmt::format("nvcc error   : 'nvcc' died due to signal {}\n", ran.signal);
    result.read_options_file = contains(all_flags, "-optf") || contains(all_flags, "--options-file");
    if (ran.exit_status.value_or(0) == 0 && ran.signal == 0) result.code = try_read_file(root + "/output");
    std::vector<std::string>& opened = result.opened.emplace();
    for (const std::string& path : prerequisites(try_read_file(root + "/opened").value_or(Blob{}).text())) {
        if (std::string real = replace_all(path, link, folder); !real.starts_with(root + '/'))
            opened.push_back(std::move(real));
    }
    return result;
}

}  // namespace

CompilerOutput run_nvcc(const NvccJob& job) {
    CompilerOutput result;
    run_stoppable([&](const std::stop_token& stop) {
        constexpr std::uint64_t room = std::uint64_t{64} << 20;
        const TemporaryFolder folder{room};
        if (folder.path().empty()) fail_in_nvcc("has no temporary folder with 64 MiB free");
        result = run_nvcc_in(folder.path(), job, stop);
    });
    const std::string& log = result.log;
    const bool lacks_part = contains(log, "host compiler properties") || contains(log, ": not found");
    if (!result.code && (lacks_part || trim(log).empty()))
        fail_in_nvcc("does not work: " + excerpt(line_at(log, 1)), log);
    return result;
}

bool silences_warnings(std::string_view flag) {
    return std::ranges::count(quiet_flags, flag) != 0 || flag == "-no-err-no" || flag == "--no-display-error-number";
}

std::vector<std::string> nvcc_implicit_folders() {
    std::vector<std::string> folders;
    for (const char* const name : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
        const std::string list = environment(name);
        if (list.empty()) continue;
        for (const std::string_view folder : split(list, ':')) folders.push_back(absolute_path(folder));
    }
    for (const char* const name : flag_variables) {
        std::string flags = ' ' + replace_all(replace_all(environment(name), "=", " "), "\"", "");
        for (const std::string_view spelling : {" -isystem", " --system-include", " --include-path"})
            flags = replace_all(flags, spelling, " -I");
        for (std::string_view rest = after(flags, " -I"); !rest.empty(); rest = after(rest, " -I")) {
            for (const std::string_view folder : split(trim(rest).substr(0, trim(rest).find(' ')), ','))
                folders.push_back(absolute_path(folder));
        }
    }
    // The toolkit's own are searched first in any case.
    std::erase_if(folders, [](const std::string& folder) {
        return std::ranges::count(toolkit().include_paths, real_path(folder), real_path) != 0;
    });
    return folders;
}

Digest nvcc_identity() {
    Hasher identity;
    identity.add(identity_of(toolkit().nvcc));
    for (const char* const name :
         {"NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH", "CPLUS_INCLUDE_PATH"})
        identity.add(environment(name));
    const std::string programs = environment("PATH");
    const std::string chosen = environment("NVCC_CCBIN");
    for (const std::string& compiler : {std::string{"gcc"}, std::string{"g++"}, chosen}) {
        for (const std::string_view folder : split(programs, ':')) {
            const std::string path = compiler.starts_with('/') ? compiler : fmt::format("{}/{}", folder, compiler);
            if (!is_file(path)) continue;
            identity.add(identity_of(real_path(path)));
            break;
        }
    }
    return identity.digest();
}

bool takes_unseen_options(const std::vector<std::string>& flags) {
    return std::ranges::any_of(flag_variables, [](const char* name) { return !environment(name).empty(); }) ||
           std::ranges::any_of(
               flags, [](std::string_view flag) { return starts_with_any(flag, {"-optf", "--options-file"}); });
}

}  // namespace cuload::detail
