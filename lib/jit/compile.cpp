#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <cuload/compile.hpp>

#include "cuda/nvrtc.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "image/ptx/text.hpp"
#include "jit/cache.hpp"
#include "jit/header_trace.hpp"
#include "jit/includes.hpp"
#include "jit/targets.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload {

using namespace detail;

namespace {

std::string clean_source(std::string_view raw, std::string_view name) {
    const Blob decoded = decode_text(Blob::copy_of(raw)).text;
    std::string text = with_unix_line_ends(without_terminator(decoded.text()));
    if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
        fail(Cause::damaged,
             fmt::format("{} has a NUL byte on line {}, where the compiler would stop", name, line_number(text, nul)),
             "it is not source text, or was written only in part");
    }
    if (trim(text).empty())
        fail(Cause::compile_failed, fmt::format("{} is empty", name), "save the source, and try again");
    return text;
}

std::vector<std::string> nvrtc_options(std::string_view name, const CompileOptions& options, Arch arch) {
    if (options.output != Format::cubin && options.output != Format::ptx && options.output != Format::lto) {
        fail(Cause::invalid_argument, fmt::format("source cannot be compiled to a {}", to_string(options.output)),
             "set CompileOptions::output to cubin, ptx or lto");
    }
    std::vector<std::string> flags{
        fmt::format("-arch={}_{}", options.output == Format::cubin ? "sm" : "compute", arch.str().substr(3)),
        "-I" + absolute_path(parent_of(name)),
    };
    const auto names_standard = [](const std::string& flag) {
        return flag.starts_with("-std") || flag.starts_with("--std");
    };
    if (std::ranges::none_of(options.options, names_standard))
        flags.push_back(fmt::format("-std=c++{:02}", options.standard));
    if (options.output == Format::lto) flags.emplace_back("-dlto");
    if (options.output == Format::lto || options.relocatable) flags.emplace_back("-rdc=true");
    for (const std::string& define : options.defines) flags.push_back("-D" + define);
    for (const Path& folder : options.include_paths) flags.push_back("-I" + absolute_path(folder.str()));
    flags.insert(flags.end(), options.options.begin(), options.options.end());
    for (const std::string& folder : toolkit().include_paths) flags.push_back("-I" + folder);
    return flags;
}

/// NVRTC wants a variable's address, and takes a kernel's too.
std::string name_expression(const std::string& given) {
    return given.starts_with('&') || given.starts_with('(') || contains(given, "_cast<") ? given : '&' + given;
}

bool changed_since(const Dependency& file, const timespec& time) {
    struct stat status{};
    return ::stat(file.path.c_str(), &status) == 0 &&
           std::pair{status.st_ctim.tv_sec, status.st_ctim.tv_nsec} >= std::pair{time.tv_sec, time.tv_nsec};
}

class Compilation {
public:
    Compilation(std::string_view source, std::string_view name, const CompileOptions& options, Arch arch)
        : name_{name},
          source_{clean_source(source, name)},
          options_{options},
          headers_{with_own_headers(options.headers)},
          flags_{nvrtc_options(name, options, arch)},
          scan_{source_, name, options, toolkit().include_paths},
          scanned_{scan_.dependencies()} {}

    Digest key() const {
        Hasher key = cache_key("nvrtc");
        key.add(identity_of(toolkit().nvrtc)).add(name_).add(source_).add(static_cast<int>(options_.output));
        for (const std::string& flag : flags_) key.add("flag").add(flag);
        for (const std::string& expression : options_.instantiate) key.add("name").add(expression);
        for (const Header& header : headers_) key.add("header").add(header.name).add(header.text);
        for (const Dependency& file : scanned_) key.add("file").add(file.path).add(file.content.value_or(Digest{}));
        return key.digest();
    }

    Artifact run() {
        log(LogLevel::info, "compiling {}", name_);
        timespec started{};
        std::timespec_get(&started, TIME_UTC);
        const HeaderTrace trace;
        const NvrtcResult result = invoke(trace);

        Artifact artifact{.code = result.code.value(), .record = {.log = printable(result.log)}};
        for (std::size_t i = 0; i < result.symbols.size(); ++i)
            artifact.record.aliases[options_.instantiate[i]] = result.symbols[i];
        note_symbols(artifact.record, result.ptx);
        note_headers(artifact, trace.opened_headers(), started);
        return artifact;
    }

private:
    /// <cuload/layout.cuh> is built in, so source that is compiled at run time needs nothing installed.
    static std::vector<Header> with_own_headers(std::vector<Header> headers) {
        constexpr std::string_view layout =
#include "layout_cuh.inc"
            ;
        const std::string name = "cuload/layout.cuh";
        if (std::ranges::find(headers, name, &Header::name) == headers.end())
            headers.push_back({name, std::string{layout}});
        return headers;
    }

    NvrtcResult invoke(const HeaderTrace& trace) const {
        NvrtcJob job{source_, name_, headers_, flags_, {}, options_.output};
        for (const std::string& given : options_.instantiate) job.expressions.push_back(name_expression(given));
        if (const auto option = trace.option()) job.options.push_back(*option);
        if (nvrtc_version() >= Version{12, 9})
            job.options.emplace_back("--no-cache");  // a hit there would lose the log

        NvrtcResult result = run_nvrtc(job);
        if (!result.code && !options_.relocatable && wants_relocatable_code(result.log)) {
            job.options.emplace_back("-rdc=true");
            result = run_nvrtc(job);
        }
        if (!result.code) throw explain_compile_failure(name_, result.log);
        if (result.code->size() == 0) {
            fail(Cause::invalid_argument, fmt::format("{}: NVRTC made no {}", name_, to_string(options_.output)),
                 "choose the output and architecture with CompileOptions::output and arch, not with raw options");
        }
        return result;
    }

    void note_symbols(BuildRecord& record, const Blob& ptx) const {
        std::optional<ImageContent> content = ptx::read(ptx, name_, {});
        if (!content) return;
        const ImageData image{*std::move(content)};
        const Symbols& symbols = image.outline().symbols;
        record.note_types(symbols);
        if (symbols.kernels.empty() && contains(source_, "template") &&
            (contains(source_, "__global__") || !options_.relocatable)) {
            record.warnings.push_back(
                fmt::format("{} has no kernels: a template is compiled only if it is named, in "
                            "CompileOptions::instantiate (the tool's --instantiate)",
                            name_));
        }
    }

    void note_headers(Artifact& artifact, const std::optional<std::vector<std::string>>& opened,
                      const timespec& started) {
        std::set<std::string> headers;
        if (opened) {
            for (const std::string& path : *opened) {
                if (std::ranges::find(headers_, path, &Header::name) != headers_.end() || !is_file(path)) continue;
                headers.insert(absolute_path(path));
                scan_.add_opened(path.starts_with('/') ? path : absolute_path(path));
            }
        }
        for (const Dependency& file : scan_.dependencies()) {
            if (!opened && file.content) headers.insert(file.path);
            if (!std::ranges::binary_search(scanned_, file.path, {}, &Dependency::path))
                artifact.dependencies.push_back(file);
        }
        artifact.record.headers.assign(headers.begin(), headers.end());

        // What cannot be tied to its inputs is not kept: a header changed meanwhile, or one that nothing could list.
        const auto uses_pch = [](const std::string& flag) { return contains(flag, "pch"); };
        artifact.cacheable = (opened || !scan_.has_computed_include()) &&
                             std::ranges::none_of(options_.options, uses_pch) &&
                             std::ranges::all_of(scanned_, &Dependency::is_current) &&
                             std::ranges::none_of(artifact.dependencies,
                                                  [&](const Dependency& file) { return changed_since(file, started); });
    }

    std::string name_;
    std::string source_;
    const CompileOptions& options_;
    std::vector<Header> headers_;
    std::vector<std::string> flags_;
    IncludeScan scan_;
    std::vector<Dependency> scanned_;
};

}  // namespace

Image compile(std::string_view source, std::string_view name, const CompileOptions& options) {
    if (toolkit().nvrtc.empty()) fail_without("NVRTC", fmt::format("compiling {}", name));
    const Arch arch = options.arch ? *options.arch : local_target().arch;
    Compilation compilation{source, name, options, arch};
    Artifact artifact = cached(compilation.key(), options.cache, [&] { return compilation.run(); });
    for (const std::string& warning : artifact.record.warnings) log(LogLevel::warning, "{}", warning);
    return to_image(std::move(artifact), name, Producer::nvrtc);
}

Image compile_file(const Path& path, const CompileOptions& options) {
    return compile(read_file(path.str(), Limits{}.file_bytes).text(), path.str(), options);
}

}  // namespace cuload
