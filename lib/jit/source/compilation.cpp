#include "jit/source/compilation.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "cuda/ptxas.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "diagnose/compile_warnings.hpp"
#include "image/formats/ptx.hpp"
#include "jit/run/run.hpp"
#include "jit/source/doubts.hpp"
#include "jit/source/instances.hpp"
#include "jit/source/options.hpp"
#include "jit/source/precompiled.hpp"
#include "jit/source/public_headers.hpp"
#include "jit/source/stand_ins.hpp"
#include "jit/source/types.hpp"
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
      beyond_nvrtc_{source.beyond_nvrtc},
      headers_{options_.headers} {
    std::set<std::string_view> taken;
    for (const Header& header : options_.headers) taken.insert(header.name);
    std::ranges::copy_if(public_headers(), std::back_inserter(headers_), [&](const Header& header) {
        const bool for_host = !header.name.ends_with(".cuh");
        return !taken.contains(header.name) && (!for_host || step.action == Step::Action::nvcc);
    });
    if (step.action == Step::Action::nvcc) return;
    std::ranges::copy_if(mended_headers(scan_), std::back_inserter(headers_),
                         [&](const Header& header) { return !taken.contains(header.name); });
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
    key.add(task_.types_only ? 1 : 0);
    add_to_key(key, options_.instantiate);
    add_to_key(key, options_.limits);
    for (std::size_t i = 0; i < foreseen_; ++i)
        key.add(scan_.dependencies()[i].path).add(scan_.dependencies()[i].content.value_or(Digest{}));
    return key.digest();
}

bool Compilation::may_precompile() const {
    return step_.action == Step::Action::nvrtc && task_.precompiled != nullptr &&
           abilities_of(step_.release).precompiled_headers && scan_.doubt().empty() &&
           PrecompiledHeaders::would_pay(scan_);
}

Image Compilation::finish(Artifact artifact) const {
    if (may_precompile() && artifact.doubt.empty()) {
        task_.precompiled->note(source_, {name_, task_.types_only}, options_, key_of(step_, headers_digest()),
                                artifact.record.headers, artifact.dependencies);
    }
    artifact.record.from_source = true;
    const Producer producer = step_.action == Step::Action::nvcc ? Producer::nvcc : Producer::nvrtc;
    return to_image(std::move(artifact), name_, producer, task_.options.limits);
}

Artifact Compilation::run() {
    const bool nvrtc = step_.action == Step::Action::nvrtc;
    if (nvrtc && beyond_nvrtc_) throw Error{*beyond_nvrtc_};
    log(LogLevel::info, "{} {}{}", task_.types_only ? "reading the types in" : "compiling", name_,
        nvrtc ? "" : " with nvcc");
    const std::int64_t started = file_clock_now();
    PrecompiledHeaders::Use precompiled;
    if (may_precompile())
        precompiled = task_.precompiled->use(source_, {name_, task_.types_only}, key_of(step_, headers_digest()));

    Invocation call = invocation();
    if (precompiled) {
        call.source = precompiled.source();
        call.precompiled_folder = precompiled.folder();
    }
    std::vector<Remark> remarks;
    CompilerOutput output = nvrtc ? by_nvrtc(call, remarks) : invoke(call);
    if (!output.code) throw failure(output.log);
    if (output.code->size() == 0) {
        fail(Cause::invalid_argument, fmt::format("{}: the compiler made no {}", name_, to_string(step_.output)),
             "choose the output and architecture with CompileOptions::output and arch, not with raw options");
    }

    Artifact artifact{.code = *output.code, .record = record_of(step_)};
    artifact.record.log = printable(output.log);
    for (std::size_t i = 0; i < output.symbols.size(); ++i)
        artifact.record.aliases[options_.instantiate[i]] = output.symbols[i];
    if (precompiled && !output.opened) {
        output.opened = precompiled.opened(scan_);
        output.may_omit_headers = true;
    }
    note_headers(artifact, output, started);
    if (task_.types_only) {
        artifact.code = reduced_to_types(to_image({.code = artifact.code}, name_, Producer::nvcc, options_.limits));
        artifact.record = {.headers = artifact.record.headers};
        return artifact;
    }
    if (!nvrtc && step_.output == Format::ptx && !options_.instantiate.empty()) resolve_instances(artifact);
    std::ranges::move(code_left_out(artifact.record.log), std::back_inserter(remarks));
    note_remarks(artifact.record, remarks);
    note_symbols(artifact.record, step_.output == Format::ptx ? artifact.code : output.ptx);
    if (std::ranges::any_of(step_.flags, silences_warnings)) artifact.record.log.clear();
    return artifact;
}

Invocation Compilation::invocation() const {
    return {source_, name_, headers_, all_flags(step_), options_.instantiate, step_.output, step_.release};
}

CompilerOutput Compilation::invoke(Invocation call) const {
    const auto compiler = step_.action == Step::Action::nvcc ? invoke_nvcc : invoke_nvrtc;
    CompilerOutput output = compiler(call);
    output.relocatable = std::ranges::count(call.flags, "-rdc=true") != 0;
    if (output.code || output.relocatable || !wants_relocatable_code(output.log)) return output;
    call.precompiled_folder.clear();
    call.flags.emplace_back("-rdc=true");
    return invoke(std::move(call));
}

void Compilation::give_way_to_nvcc(std::span<const Remark> doubts) const {
    if (!step_.wary || doubts.empty()) return;
    log(LogLevel::info, "{}, so nvcc takes it", doubts.front().str());
    fail(Cause::compile_failed, doubts.front().str(), "use a toolkit whose nvcc works");
}

CompilerOutput Compilation::by_nvrtc(const Invocation& call, std::vector<Remark>& doubts) {
    const OwnCode own = read_own_code(source_, name_, options_, scan_);
    doubts = doubts_about(own);
    give_way_to_nvcc(doubts);
    const ConstantNames constants = task_.types_only ? ConstantNames{} : host_constants_in(own);
    CompilerOutput output = without_constants(call, constants);

    if (!output.code) {
        const Error error = failure(output.log);
        const bool has_int64 = std::ranges::any_of(own.texts, [](std::string_view text) {
            return contains(text, "int64_t") || contains(text, "intptr_t") || contains(text, "intmax_t");
        });
        const bool has_pow = contains(output.log, "cuload_rivals::pow");
        if (!has_pow && (!has_int64 || needs_host_compiler(error))) throw Error{beyond_nvrtc_.emplace(error)};
        if (step_.wary) throw Error{error};
        Invocation lenient = invocation();
        lenient.flags.emplace_back(with_own_pow);
        if (has_pow) output = without_constants(lenient, constants);
        const bool long_long = !output.code && has_int64;
        lenient.flags.emplace_back(with_long_long);
        if (long_long) output = without_constants(lenient, constants);
        if (!output.code) throw has_pow ? failure(output.log) : error;
        doubts.push_back({error.file(), error.line(),
                          long_long
                              ? "this compiles only if int64_t is long long, so it is taken to be, although it is "
                                "long on the host"
                              : "NVRTC computes pow with an int exponent less exactly than nvcc does"});
    }
    for (Remark& ignored : ignored_by_nvrtc(output.log)) {
        const bool in_memory = std::ranges::count(headers_, ignored.file, &Header::name) != 0;
        const bool is_users = in_memory ? std::ranges::count(options_.headers, ignored.file, &Header::name) != 0
                                        : !scan_.is_in_toolkit(real_path(ignored.file));
        if (is_users) doubts.push_back(std::move(ignored));
    }
    give_way_to_nvcc(doubts);
    for (Remark& doubt : doubts) doubt.text += "; nvcc would compile it as the host compiler does";
    return output;
}

CompilerOutput Compilation::without_constants(const Invocation& call, const ConstantNames& constants) const {
    const bool assembles = call.output == Format::cubin;
    if (constants.empty() || call.output == Format::lto || (assembles && step_.then.empty())) return invoke(call);
    Invocation to_ptx = call;
    to_ptx.output = Format::ptx;
    to_ptx.flags.front() = replace_all(to_ptx.flags.front(), "=sm_", "=compute_");
    CompilerOutput output = invoke(to_ptx);
    if (!output.code || output.code->size() == 0) return output;
    const Image ptx =
        without_host_constants(to_image({.code = *output.code}, name_, Producer::nvrtc, options_.limits), constants);
    output.code = output.ptx = ptx.data().blob;
    if (!assembles) return output;

    const Step& ptxas = step_.then.front();
    std::vector<std::string> flags = output.ptx.size() < worth_splitting ? ptxas.flags : all_flags(ptxas);
    if (output.relocatable) flags.emplace_back("-c");
    try {
        const Assembled assembled = run_ptxas(output.ptx.text(), flags);
        output.code = assembled.cubin;
        output.log += assembled.log;
    } catch (const Error&) {
        output.code.reset();
    }
    // The assembler in NVRTC then does it, or says what is wrong.
    return output.code ? output : invoke(call);
}

void Compilation::resolve_instances(Artifact& artifact) {
    const Image ptx = to_image({.code = artifact.code}, name_, Producer::nvcc, options_.limits);
    Invocation call = invocation();
    if (std::erase(call.flags, "-G") == 0) {
        artifact.record.aliases = read_marks(ptx, ptx, options_.instantiate);
        artifact.code = without_marks(ptx).data().blob;
        return;
    }
    // Marks cannot be taken out of debug code, so they come from a second compile, whose code is not used.
    call.flags.emplace_back("-D__CUDACC_DEBUG__");
    const CompilerOutput marked = invoke(std::move(call));
    if (!marked.code) throw failure(marked.log);
    artifact.record.aliases =
        read_marks(to_image({.code = *marked.code}, name_, Producer::nvcc, options_.limits), ptx, options_.instantiate);
}

Error Compilation::failure(const std::string& log) {
    scan_.add_missing(missing_header(log));
    Error error = explain_compile_failure(name_, log);
    const IncludeScan::Origin* const origin = scan_.origin_of(error.file());
    if (origin == nullptr || !needs_host_compiler(error)) return error;
    const Blob text = origin->file == name_ ? Blob::copy_of(source_) : try_read_file(origin->file).value_or(Blob{});
    return blame_include(origin->file, text.text(), origin->header, log);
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

void Compilation::note_headers(Artifact& artifact, const CompilerOutput& output, std::int64_t started) {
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
        const bool unlisted = !output.opened || (output.may_omit_headers && !scan_.is_in_toolkit(files[i].path));
        if (unlisted && files[i].content) headers.insert(absolute_path(files[i].path));
        if (i >= foreseen_) artifact.dependencies.push_back(files[i]);
        if (files[i].was_touched() || (i >= foreseen_ && files[i].stamp.changed >= started))
            artifact.doubt = files[i].path + " changed during the compile";
    }
    artifact.record.headers.assign(headers.begin(), headers.end());
    if (!scan_.doubt().empty()) artifact.doubt = scan_.doubt();
}

}  // namespace cuload::detail
