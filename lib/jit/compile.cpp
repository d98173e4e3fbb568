#include "jit/compile.hpp"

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
#include "jit/source_options.hpp"
#include "jit/split.hpp"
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
    for (const Path& folder : options.include_paths) flags.push_back("-I" + folder.str());
    std::ranges::remove_copy_if(options.options, std::back_inserter(flags), is_about_precompiling);
    for (const std::string& folder : toolkit().include_paths) flags.push_back("-I" + folder);
    return flags;
}

/// NVRTC wants a variable's address, and takes a kernel's too.
std::string name_expression(const std::string& given) {
    return given.starts_with('&') || given.starts_with('(') || contains(given, "_cast<") ? given : '&' + given;
}

std::int64_t coarse_now() {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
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
          scanned_{scan_.dependencies().size()} {}

    void report(DependencyList* read) const {
        if (read == nullptr) return;
        for (const Dependency& file : scan_.dependencies()) {
            if (!scan_.is_in_toolkit(file.path)) read->add({&file, 1});
        }
    }

    Digest key() const {
        Hasher key = cache_key("nvrtc");
        key.add(identity_of(toolkit().nvrtc)).add(name_).add(source_).add(static_cast<int>(options_.output));
        for (const std::string& flag : flags_) key.add("flag").add(flag);
        for (const std::string& expression : options_.instantiate) key.add("name").add(expression);
        for (const Header& header : headers_) key.add("header").add(header.name).add(header.text);
        add_to_key(key, options_.limits);
        key.add(scan_.doubt());
        for (const Dependency& file : scan_.dependencies())
            key.add("file").add(file.path).add(file.content.value_or(Digest{}));
        return key.digest();
    }

    Artifact run() {
        log(LogLevel::info, "compiling {}", name_);
        const std::int64_t started = coarse_now();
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

    NvrtcResult invoke(const HeaderTrace& trace) {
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
        if (!result.code) {
            scan_.add_missing(std::string{between(result.log, "open source file \"", "\"")});
            throw explain_compile_failure(name_, result.log);
        }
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
        record.note_types(image.outline());
        if (options_.relocatable && options_.output == Format::cubin && loses_alignment_in_link(image.outline()))
            record.warnings.push_back(alignment_warning(name_));
        if (symbols.kernels.empty() && contains(source_, "template") &&
            (contains(source_, "__global__") || !options_.relocatable)) {
            record.warnings.push_back(
                fmt::format("{} has no kernels: a template is compiled only if it is named, in "
                            "CompileOptions::instantiate (the tool's --instantiate)",
                            name_));
        }
    }

    void note_headers(Artifact& artifact, const std::optional<std::vector<std::string>>& opened, std::int64_t started) {
        std::set<std::string> headers;
        if (!opened && scan_.needs_compilers_list()) artifact.doubt = "this compiler does not list its headers";
        for (const std::string& path : opened.value_or(std::vector<std::string>{})) {
            if (std::ranges::count(headers_, path, &Header::name) != 0 || path.starts_with("__nv_")) continue;
            scan_.add_opened(path);
            headers.insert(absolute_path(path));
            if (!is_file(path)) artifact.doubt = path + " was read, and is not there";
        }
        const auto& files = scan_.dependencies();
        for (std::size_t i = 0; i < files.size(); ++i) {
            if (!opened && files[i].content) headers.insert(absolute_path(files[i].path));
            if (i >= scanned_) artifact.dependencies.push_back(files[i]);
            if (files[i].was_touched() || (i >= scanned_ && files[i].stamp.changed >= started))
                artifact.doubt = files[i].path + " changed during the compile";
        }
        artifact.record.headers.assign(headers.begin(), headers.end());
        if (!scan_.doubt().empty()) artifact.doubt = scan_.doubt();
    }

    std::string name_;
    std::string source_;
    const CompileOptions& options_;
    std::vector<Header> headers_;
    std::vector<std::string> flags_;
    IncludeScan scan_;
    /// How many of the scan's dependencies the key covers.
    std::size_t scanned_;
};

}  // namespace

Image detail::compile_source(std::string_view source, std::string_view name, const CompileOptions& given,
                             DependencyList* read) {
    const CompileOptions options = normalised(given);
    enforce_limit(source.size(), options.limits.file_bytes, name, "the size in bytes", "file_bytes");
    if (toolkit().nvrtc.empty()) fail_without("NVRTC", fmt::format("compiling {}", name));
    const Arch arch = options.arch ? *options.arch : local_target().arch;
    Compilation compilation{source, name, options, arch};
    Artifact artifact;
    try {
        artifact = cached(compilation.key(), options.cache, [&] { return compilation.run(); });
    } catch (const Error&) {
        compilation.report(read);
        throw;
    }
    compilation.report(read);
    if (std::ranges::any_of(options.options, is_about_precompiling))
        artifact.record.warnings.emplace_back(
            "NVRTC's options for precompiled headers are left out: it does not notice an edited header");
    for (const std::string& warning : artifact.record.warnings) log(LogLevel::warning, "{}", warning);
    return to_image(std::move(artifact), name, Producer::nvrtc, options.limits);
}

Image compile(std::string_view source, std::string_view name, const CompileOptions& options) {
    return compile_source(source, name, options, nullptr);
}

Image compile_file(const Path& path, const CompileOptions& options) {
    return compile(read_file(path.str(), options.limits.file_bytes).text(), path.str(), options);
}

}  // namespace cuload
