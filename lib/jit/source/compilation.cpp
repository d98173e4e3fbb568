#include "jit/source/compilation.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "cuda/nvcc.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "diagnose/compile_warnings.hpp"
#include "image/formats/ptx.hpp"
#include "jit/run/run.hpp"
#include "jit/source/header_trace.hpp"
#include "jit/source/instances.hpp"
#include "jit/source/options.hpp"
#include "jit/source/precompiled.hpp"
#include "jit/source/public_headers.hpp"
#include "jit/source/stand_ins.hpp"
#include "platform/files.hpp"
#include "rewrite/per_kernel.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {

SourceFile::SourceFile(std::string its_text, std::string its_name, const CompileOptions& options)
    : text{std::move(its_text)}, name{std::move(its_name)}, scan{text, name, options, toolkit().include_paths} {}

Compilation::Compilation(SourceFile& source, const Task& task, const Step& step)
    : source_{source.text},
      name_{source.name},
      task_{task},
      options_{task.options.compile},
      step_{step},
      scan_{source.scan},
      foreseen_{source.foreseen},
      headers_{options_.headers} {
    std::set<std::string_view> taken;
    for (const Header& header : options_.headers) taken.insert(header.name);
    std::ranges::copy_if(public_headers(), std::back_inserter(headers_), [&](const Header& header) {
        const bool for_host = !header.name.ends_with(".cuh");
        return !taken.contains(header.name) && (!for_host || step.action == Step::Action::nvcc);
    });
    if (step.action == Step::Action::nvcc) return;
    taken.merge(scan_.names_in_use());
    std::ranges::copy_if(stand_in_headers(), std::back_inserter(headers_),
                         [&](const Header& header) { return !taken.contains(header.name); });
}

Digest Compilation::headers_digest() const {
    Hasher key;
    key.add(absolute_path(name_));
    for (const Header& header : headers_) key.add(header.name).add(header.text);
    return key.digest();
}

Digest Compilation::input() const {
    Hasher key;
    key.add(headers_digest()).add(name_).add(source_).add(scan_.doubt()).add(task_.options.strict ? 1 : 0);
    add_to_key(key, options_.instantiate);
    add_to_key(key, options_.limits);
    for (std::size_t i = 0; i < foreseen_; ++i)
        key.add(scan_.dependencies()[i].path).add(scan_.dependencies()[i].content.value_or(Digest{}));
    return key.digest();
}

Artifact Compilation::run() {
    const bool nvrtc = step_.action == Step::Action::nvrtc;
    log(LogLevel::info, "compiling {}{}", name_, nvrtc ? "" : " with nvcc");
    const std::int64_t started = file_clock_now();
    PrecompiledHeaders::Use precompiled;
    if (nvrtc && task_.precompiled != nullptr && abilities_of(step_.release).precompiled_headers &&
        scan_.doubt().empty())
        precompiled = task_.precompiled->use(source_, name_, options_, key_of(step_, headers_digest()));

    Output output =
        precompiled ? invoke(precompiled.source(), precompiled.folder(), false) : invoke(source_, {}, false);
    if (!output.code && std::ranges::count(step_.flags, "-rdc=true") == 0 && wants_relocatable_code(output.log)) {
        precompiled = {};
        output = invoke(source_, {}, true);
    }
    if (!output.code) refuse(output.log);
    if (output.code->size() == 0) {
        fail(Cause::invalid_argument, fmt::format("{}: the compiler made no {}", name_, to_string(step_.output)),
             "choose the output and architecture with CompileOptions::output and arch, not with raw options");
    }

    Artifact artifact{.code = *output.code, .record = record_of(step_)};
    artifact.record.log = printable(output.log);
    for (std::size_t i = 0; i < output.symbols.size(); ++i)
        artifact.record.aliases[options_.instantiate[i]] = output.symbols[i];
    if (!nvrtc && step_.output == Format::ptx && !options_.instantiate.empty()) resolve_instances(artifact);
    if (precompiled && output.opened) precompiled.complete(*output.opened);
    note_headers(artifact, output, started);
    if (precompiled && artifact.doubt.empty()) precompiled.keep(output.opened, artifact.dependencies);
    note_remarks(artifact.record, code_left_out(artifact.record.log));
    note_symbols(artifact.record, step_.output == Format::ptx ? artifact.code : output.ptx);
    return artifact;
}

Compilation::Output Compilation::invoke(const std::string& source, const std::string& precompiled_folder,
                                        bool relocatable) const {
    std::vector<std::string> flags = step_.flags;
    if (relocatable) flags.emplace_back("-rdc=true");
    return step_.action == Step::Action::nvcc ? by_nvcc(flags) : by_nvrtc(source, precompiled_folder, std::move(flags));
}

Compilation::Output Compilation::by_nvrtc(const std::string& source, const std::string& precompiled_folder,
                                          std::vector<std::string> flags) const {
    const HeaderTrace trace{abilities_of(step_.release).lists_headers};
    flags.insert(flags.begin(), "-I" + absolute_path(parent_of(name_)));
    for (const std::string& folder : toolkit().include_paths) flags.push_back("-I" + folder);
    if (const auto option = trace.option()) flags.push_back(*option);
    NvrtcJob job{source, name_, headers_, std::move(flags), {}, step_.output, precompiled_folder};
    for (const std::string& given : options_.instantiate) job.expressions.push_back(address_expression(given));

    NvrtcResult result = run_nvrtc(job);
    Output output{result.code, result.ptx, std::move(result.log), std::move(result.symbols), trace.opened_headers()};
    if (output.opened) {
        std::erase_if(*output.opened, [&](const std::string& path) {
            return path.starts_with("__nv_") || std::ranges::count(headers_, path, &Header::name) != 0;
        });
    }
    return output;
}

Compilation::Output Compilation::by_nvcc(const std::vector<std::string>& flags) const {
    const bool marked = step_.output == Format::ptx && std::ranges::count(flags, "-G") == 0;
    const std::string source = source_ + instances_for_nvcc(options_.instantiate, marked);
    // nvcc gets a copy of the source, so it must be told where "..." is looked for first.
    NvccJob job{source, name_, headers_, {}, {"-iquote", absolute_path(parent_of(name_))}};
    for (const std::string& flag : flags) {
        if (flag.starts_with(pre_include)) {
            job.preprocessor_flags.insert(job.preprocessor_flags.end(), {"-include", flag.substr(pre_include.size())});
        } else if (starts_with_any(flag, {"-D", "-U", "-I"})) {
            job.preprocessor_flags.push_back(flag);
        } else if (is_inert(replace_all(flag, ",", ""))) {
            job.flags.push_back(flag);
        } else {
            fail(Cause::invalid_argument,
                 fmt::format("the option {} cannot be given to nvcc, which would hand it to a shell", excerpt(flag)),
                 "give one word for each option, of letters, digits and _-+=.,/:");
        }
    }
    NvccResult result = run_nvcc(job);
    // A file that includes cuload's C++ headers cannot have been written for an older standard.
    if (!result.code && missing_header(result.log).starts_with("cuload needs C++20")) {
        std::erase_if(job.flags, [](std::string_view flag) { return starts_with_any(flag, {"-std=", "--std="}); });
        job.flags.emplace_back("-std=c++20");
        result = run_nvcc(job);
    }
    return {.code = result.code,
            .log = std::move(result.log),
            .opened = std::move(result.opened),
            .read_options_file = result.read_options_file};
}

void Compilation::resolve_instances(Artifact& artifact) {
    const Image ptx = to_image({.code = artifact.code}, name_, Producer::nvcc, options_.limits);
    std::vector<std::string> flags = step_.flags;
    if (std::erase(flags, "-G") == 0) {
        artifact.record.aliases = read_marks(ptx, ptx, options_.instantiate);
        artifact.code = without_marks(ptx).data().blob;
        return;
    }
    // Marks cannot be taken out of debug code, so they come from a second compile, whose code is not used.
    flags.insert(flags.end(), {"-D__CUDACC_DEBUG__", "-rdc=true"});
    const Output marked = by_nvcc(flags);
    if (!marked.code) refuse(marked.log);
    artifact.record.aliases =
        read_marks(to_image({.code = *marked.code}, name_, Producer::nvcc, options_.limits), ptx, options_.instantiate);
}

void Compilation::refuse(const std::string& log) {
    scan_.add_missing(missing_header(log));
    const Error error = explain_compile_failure(name_, log);
    const IncludeScan::Origin* const origin = scan_.origin_of(error.file());
    if (origin == nullptr || !needs_host_compiler(error)) throw Error{error};
    const Blob text = origin->file == name_ ? Blob::copy_of(source_) : try_read_file(origin->file).value_or(Blob{});
    throw blame_include(origin->file, text.text(), origin->header, log);
}

void Compilation::note_remarks(BuildRecord& record, std::span<const Remark> remarks) const {
    constexpr std::size_t most = 8;
    if (task_.options.strict && !remarks.empty()) {
        const Remark& first = remarks.front();
        throw Error{Cause::compile_failed,
                    first.str(),
                    {.hint = "put that right, or turn strict off", .file = first.file, .line = first.line}};
    }
    for (const Remark& remark : remarks.first(std::min(remarks.size(), most))) record.warnings.push_back(remark.str());
    if (remarks.size() > most)
        record.warnings.push_back(fmt::format("{} has {} more such lines", name_, remarks.size() - most));
}

void Compilation::note_symbols(BuildRecord& record, const Blob& ptx) const {
    std::optional<ImageContent> content = ptx::read(ptx, name_, options_.limits);
    if (!content) return;
    const ImageData image{*std::move(content)};
    const Symbols& symbols = image.outline().symbols;
    record.note_types(image.outline());

    const bool for_link = std::ranges::count(step_.flags, "-rdc=true") != 0;
    if (for_link && step_.output == Format::cubin && loses_alignment_in_link(image.graph()))
        record.warnings.push_back(alignment_warning(name_));
    if (symbols.kernels.empty() && contains(source_, "template") && (contains(source_, "__global__") || !for_link)) {
        record.warnings.push_back(
            fmt::format("{} has no kernels: a template is compiled only if it is named, in "
                        "CompileOptions::instantiate (the tool's --instantiate)",
                        name_));
    } else if (symbols.kernels.empty() && symbols.variables.empty() && symbols.functions.empty() && !for_link) {
        warn_or_refuse(record.warnings,
                       fmt::format("{} has no device code: it defines no kernel or device variable", name_),
                       Cause::not_an_image, task_.options);
    }
    for (const std::string& variable : externs_made_static(record.log)) {
        warn_or_refuse(
            record.warnings,
            fmt::format("{}: the extern variable {} is defined nowhere, so this module gets one of its own, starting "
                        "at zero; link the file that defines it, or give it in LoadOptions::imports",
                        name_, variable),
            Cause::undefined_symbol, task_.options);
    }
}

void Compilation::note_headers(Artifact& artifact, const Output& output, std::int64_t started) {
    std::set<std::string> headers;
    if (output.read_options_file) artifact.doubt = "nvcc read an options file";
    if (!output.opened && scan_.needs_compilers_list()) artifact.doubt = "this compiler does not list its headers";
    for (const std::string& path : output.opened.value_or(std::vector<std::string>{})) {
        scan_.add_opened(path, step_.action == Step::Action::nvcc);
        headers.insert(absolute_path(path));
        if (!is_file(path)) artifact.doubt = path + " was read, and is not there";
    }
    const auto& files = scan_.dependencies();
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (!output.opened && files[i].content) headers.insert(absolute_path(files[i].path));
        if (i >= foreseen_) artifact.dependencies.push_back(files[i]);
        if (files[i].was_touched() || (i >= foreseen_ && files[i].stamp.changed >= started))
            artifact.doubt = files[i].path + " changed during the compile";
    }
    artifact.record.headers.assign(headers.begin(), headers.end());
    if (!scan_.doubt().empty()) artifact.doubt = scan_.doubt();
}

}  // namespace cuload::detail
