#include "source/compilers/compilation.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "cuda/nvcc.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "image/formats/ptx.hpp"
#include "jit/run/run.hpp"
#include "names/demangle.hpp"
#include "source/compilers/instances.hpp"
#include "source/options/option_reader.hpp"
#include "source/options/options.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "target/abilities.hpp"

namespace cuload::detail {
namespace {

[[noreturn]] void refuse_line(const Remark& remark, std::string hint, const std::string& log) {
    throw Error{Cause::compile_failed,
                remark.str(),
                {.hint = std::move(hint), .log = log, .file = remark.file, .line = remark.line}};
}

/// The flag that a run has shown the source to need, or nothing.
std::string_view remedy_for(const std::string& log) {
    if (wants_relocatable_code(log)) return "-rdc=true";
    // A file that includes cuload's C++ headers cannot have been written for an older standard.
    return missing_header(log).starts_with("cuload needs C++20") ? "-std=c++20" : "";
}

}  // namespace

Compilation::Compilation(Source& source, const Attempt& attempt, Wanted wanted)
    : source_{source},
      name_{source.facts.name},
      options_{source.task.options.compile},
      scan_{source.scan},
      attempt_{attempt},
      wanted_{wanted},
      headers_{headers_for(attempt.compiler, options_, scan_)} {}

Digest Compilation::key_without_text() const {
    Hasher key = cache_key(wanted_ == Wanted::code ? "source" : "types");
    key.add(attempt_.compiler == Compiler::nvcc ? nvcc_identity() : identity_of(toolkit().nvrtc));
    key.add(attempt_.taken().description).add(absolute_path(name_)).add(name_);
    add_to_key(key, attempt_.flags);
    add_to_key(key, attempt_.warnings);
    for (const Header& header : headers_) key.add(header.name).add(header.text);
    return key.digest();
}

Digest Compilation::key() const {
    Hasher key;
    key.add(key_without_text()).add(source_.text).add(scan_.why_uncached());
    key.add(source_.task.options.strict ? 1 : 0)
        .add(source_.facts.linked ? 1 : 0)
        .add(static_cast<int>(source_.task.goal == Goal::compile));
    add_to_key(key, options_.instantiate);
    add_to_key(key, options_.limits);
    for (std::size_t i = 0; i < source_.foreseen; ++i)
        key.add(scan_.dependencies()[i].path).add(scan_.dependencies()[i].content.value_or(Digest{}));
    return key.digest();
}

bool Compilation::may_precompile() const {
    return attempt_.compiler == Compiler::nvrtc && source_.precompiled != nullptr &&
           abilities_of(attempt_.release).precompiled_headers && scan_.why_uncached().empty() &&
           !scan_.names_header_by_macro() && PrecompiledHeaders::would_pay(scan_);
}

void Compilation::note_precompilable(const Artifact& artifact) const {
    if (!may_precompile() || !artifact.why_uncached.empty()) return;
    source_.precompiled->note(source_.text, {name_, wanted_ == Wanted::types}, options_, key_without_text(),
                              artifact.record.headers, artifact.dependencies);
}

Image Compilation::finish(Artifact artifact) const {
    note_precompilable(artifact);
    artifact.record.from_source = true;
    const Producer producer = attempt_.compiler == Compiler::nvcc ? Producer::nvcc : Producer::nvrtc;
    return to_image(std::move(artifact), name_, producer, options_.limits);
}

Artifact Compilation::run() {
    log(LogLevel::info, "{} {} with {}", wanted_ == Wanted::code ? "compiling" : "reading the types in", name_,
        name_of(attempt_.compiler));
    Invocation call = invocation();
    PrecompiledHeaders::Turn precompiled;
    if (may_precompile())
        precompiled = source_.precompiled->use(source_.text, {name_, wanted_ == Wanted::types}, key_without_text());
    if (precompiled) {
        call.source = precompiled.source();
        call.precompiled_folder = precompiled.folder();
    }

    std::vector<std::string> flaws;
    CompilerOutput output = invoke_until_settled(call);
    if (output.code && wanted_ == Wanted::code && mend_host_calls(call, printable(output.log), flaws))
        output = invoke_until_settled(call);
    if (precompiled && !output.opened) {
        output.opened = precompiled.opened(scan_);
        output.may_omit_headers = true;
        for (const std::string& path : output.opened.value_or(std::vector<std::string>{})) scan_.add_opened(path);
    }
    if (output.read_options_file) why_uncached_ = "nvcc read an options file";
    if (!output.code) throw failure(output.log);
    if (output.code->size() == 0) {
        fail(Cause::invalid_argument, fmt::format("{}: the compiler made no {}", name_, to_string(attempt_.output)),
             "choose the output and architecture with CompileOptions::output and arch, not with raw options");
    }
    if (output.opened ? output.may_omit_headers && scan_.names_header_by_macro() : scan_.needs_compilers_list())
        why_uncached_ = "a header is named by a macro, and this compiler does not list them all";

    Artifact artifact{.code = *output.code, .record = {.headers = headers_read(output)}};
    note_inputs(artifact);
    if (wanted_ == Wanted::types) return artifact;

    BuildRecord& record = artifact.record;
    record.log = printable(output.log);
    record.route = {attempt_.taken()};
    record.warnings = attempt_.warnings;
    if (attempt_.compiler == Compiler::nvrtc) note_ignored(record.log, record.warnings);
    for (const Remark& remark : constructors_left_out(record.log)) record.warnings.push_back(remark.str());
    for (std::string& flaw : flaws)
        warn_or_refuse(record.warnings, std::move(flaw), Cause::invalid_argument, source_.task.options);

    for (std::size_t i = 0; i < output.symbols.size(); ++i) record.aliases[options_.instantiate[i]] = output.symbols[i];
    if (attempt_.compiler == Compiler::nvcc && attempt_.output == Format::ptx && !options_.instantiate.empty())
        resolve_instances(std::move(call), artifact);
    note_symbols(record, attempt_.output == Format::ptx ? artifact.code : output.ptx);
    if (std::ranges::find_first_of(attempt_.flags, quiet_flags) != attempt_.flags.end()) record.log.clear();
    return artifact;
}

Invocation Compilation::invocation() const {
    Invocation call{
        attempt_.compiler, attempt_.release, attempt_.arch,        attempt_.output,    source_.text,           name_,
        headers_,          attempt_.flags,   options_.instantiate, scan_.neighbours(), scan_.renumbers_lines()};
    if (!attempt_.threads_flag.empty()) call.flags.push_back(attempt_.threads_flag);
    // A header in memory has no folder of its own.
    if (!options_.headers.empty()) call.flags.push_back(std::string{last_folder} + scan_.source_folder());
    return call;
}

CompilerOutput Compilation::invoke_until_settled(Invocation& call) {
    while (true) {
        CompilerOutput output = invoke(call);
        for (const std::string& path : output.opened.value_or(std::vector<std::string>{})) scan_.add_opened(path);
        if (!output.code) scan_.add_missing(missing_header(output.log));
        // A neighbour that a macro names is known only once it has been looked for.
        if (call.compiler == Compiler::nvcc && std::exchange(call.neighbours, scan_.neighbours()) != scan_.neighbours())
            continue;

        const std::string_view flag = output.code ? "" : remedy_for(output.log);
        if (flag.empty() || std::ranges::count(call.flags, flag) != 0) return output;
        std::erase_if(call.flags, [&](const std::string& old) { return option_name(old) == option_name(flag); });
        call.flags.emplace_back(flag);
        call.precompiled_folder.clear();
    }
}

std::vector<PointerCall> Compilation::pointer_calls_in(Invocation call) const {
    call.output = Format::ptx;
    make_unoptimised(call.flags);
    const bool is_for_link = source_.facts.linked || (source_.task.goal == Goal::compile &&
                                                      (options_.relocatable || attempt_.output == Format::lto));
    const CompilerOutput output = invoke(call);
    if (!output.code) throw failure(output.log);
    return pointer_calls(image_of(*output.code), is_for_link ? Callers::other_modules : Callers::only_kernels);
}

bool Compilation::mend_host_calls(Invocation& call, const std::string& log, std::vector<std::string>& flaws) const {
    const std::string hint =
        "mark that function __host__ __device__, or guard the call with #ifndef __CUDA_ARCH__; if no kernel ever gets "
        "there, put #pragma nv_exec_check_disable before the caller";
    std::vector<HostCall> calls = host_calls(log);
    const std::vector<PointerCall> before = calls.empty() ? std::vector<PointerCall>{} : pointer_calls_in(call);
    std::erase_if(calls, [&](const HostCall& each) {
        return std::ranges::none_of(before, [&](const PointerCall& reached) { return each.is(reached); });
    });
    if (calls.empty()) return false;
    // The option silences nvcc, even where the user's own constexpr function reads a host table from address 0.
    for (const HostCall& each : calls) {
        if (each.callee != HostCall::Callee::constexpr_of_std) refuse_line(each.remark, hint, log);
    }
    const Remark& first = calls.front().remark;
    call.flags.emplace_back("--expt-relaxed-constexpr");
    for (const PointerCall& each : pointer_calls_in(call)) {
        if (each.is_null && std::ranges::count(before, each.caller, &PointerCall::caller) == 0)
            refuse_line(first,
                        fmt::format("do without it: even with {}, a host call is left out of {}", call.flags.back(),
                                    each.caller),
                        log);
    }
    flaws.push_back(fmt::format("{}, so it was compiled again with {}; give that option to save the time", first.str(),
                                call.flags.back()));
    return true;
}

void Compilation::note_ignored(const std::string& log, std::vector<std::string>& warnings) const {
    for (const Remark& ignored : ignored_by_nvrtc(log)) {
        // NVIDIA's headers and cuload's are written for NVRTC too.
        const bool in_memory = std::ranges::count(headers_, ignored.file, &Header::name) != 0;
        const bool is_users = in_memory ? std::ranges::count(options_.headers, ignored.file, &Header::name) != 0
                                        : !scan_.is_in_toolkit(real_path(ignored.file));
        if (!is_users) continue;
        if (options_.compiler == Compiler::nvrtc) return warnings.push_back(ignored.str());
        refuse_line(ignored,
                    "use a toolkit whose nvcc can compile the source; or, if NVRTC's meaning is the one that you want, "
                    "set CompileOptions::compiler to nvrtc (the tool's --compiler)",
                    log);
    }
}

void Compilation::resolve_instances(Invocation call, Artifact& artifact) {
    const Image ptx = image_of(artifact.code);
    if (std::erase(call.flags, "-G") == 0) {
        artifact.record.aliases = read_marks(ptx, ptx, options_.instantiate);
        artifact.code = without_marks(ptx).data().blob;
        return;
    }
    // Marks cannot be taken out of debug code, so they come from a second compile, whose code is not used.
    call.flags.emplace_back("-D__CUDACC_DEBUG__");
    const CompilerOutput marked = invoke(call);
    if (!marked.code) throw failure(marked.log);
    artifact.record.aliases = read_marks(image_of(*marked.code), ptx, options_.instantiate);
}

Image Compilation::image_of(const Blob& code) const {
    return to_image({.code = code}, name_, Producer::nvcc, options_.limits);
}

Error Compilation::failure(const std::string& log) const {
    const auto text_of = [&](std::string_view file) {
        if (file == name_) return source_.text;
        const auto in_memory = std::ranges::find(headers_, file, &Header::name);
        if (in_memory != headers_.end()) return in_memory->text;
        return std::string{try_read_file(std::string{file}).value_or(Blob{}).text()};
    };
    Error error = explain_compile_failure(name_, log, text_of);
    const IncludeScan::Origin* const origin = scan_.origin_of(error.file());
    if (origin == nullptr || !needs_host_compiler(error)) return error;
    return blame_include(origin->file, text_of(origin->file), origin->header, log);
}

void Compilation::note_symbols(BuildRecord& record, const Blob& ptx) const {
    std::optional<ImageContent> content = ptx::read(ptx, name_, options_.limits);
    if (!content) return;
    const ImageData image{*std::move(content)};
    const Symbols& symbols = image.outline().symbols;
    record.note_types(image.outline());

    const bool for_link = std::ranges::count(attempt_.flags, "-rdc=true") != 0;
    const std::string& text = source_.text;
    if (symbols.kernels.empty() && contains(text, "template") && (contains(text, "__global__") || !for_link)) {
        record.warnings.push_back(
            fmt::format("{} has no kernels: a template is compiled only if it is named, in "
                        "CompileOptions::instantiate (the tool's --instantiate)",
                        name_));
    } else if (symbols.kernels.empty() && symbols.variables.empty() && symbols.functions.empty() && !for_link) {
        record.warnings.push_back(fmt::format("{} has no device code: it defines no kernel or device variable", name_));
    }
    refuse_undefined_externs(image.graph(), record.log);
}

/// Without -rdc, a compiler gives each file a copy of its own, which starts at zero. A `__constant__` one is left for
/// the host to fill, as Slang's code expects.
void Compilation::refuse_undefined_externs(const ptx::Graph& module, const std::string& log) const {
    const std::vector<std::string> names = externs_made_static(log);
    for (const Variable& variable : names.empty() ? std::vector<Variable>{} : module.outline().symbols.variables) {
        const std::string name = source_name(variable.symbol);
        if (variable.space == Space::constant || std::ranges::count(names, name) == 0) continue;
        for (std::size_t i = 0; i < module.size(); ++i) {
            if (std::ranges::count(module.uses(i).names, variable.symbol, &ptx::Use::text) == 0) continue;
            fail(Cause::undefined_symbol,
                 fmt::format("{}: the extern variable {} is defined nowhere, so its kernels would read 0", name_, name),
                 "define it, without extern; or link the file that defines it, or give it in LoadOptions::imports");
        }
    }
}

/// Where the compiler's list may lack some, all those that the source names are added.
std::vector<std::string> Compilation::headers_read(const CompilerOutput& output) const {
    std::set<std::string> headers;
    for (const std::string& path : output.opened.value_or(std::vector<std::string>{}))
        headers.insert(absolute_path(path));
    for (const Dependency& file : scan_.dependencies()) {
        const bool unlisted = !output.opened || (output.may_omit_headers && !scan_.is_in_toolkit(file.path));
        if (unlisted && file.content) headers.insert(absolute_path(file.path));
    }
    return {headers.begin(), headers.end()};
}

void Compilation::note_inputs(Artifact& artifact) const {
    std::string& why = artifact.why_uncached;
    for (const std::string& path : artifact.record.headers) {
        if (!is_file(path)) why = path + " was read, and is not there";
    }
    const std::deque<Dependency>& files = scan_.dependencies();
    artifact.dependencies.assign(files.begin() + static_cast<std::ptrdiff_t>(source_.foreseen), files.end());
    for (std::size_t i = 0; i < files.size(); ++i) {
        if (files[i].was_touched() || (i >= source_.foreseen && files[i].stamp.changed >= started_))
            why = files[i].path + " changed during the compile";
    }
    if (!why_uncached_.empty()) why = why_uncached_;
    if (!scan_.why_uncached().empty()) why = scan_.why_uncached();
}

}  // namespace cuload::detail
