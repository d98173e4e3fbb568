#include "source/types/types.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "cache/cache.hpp"
#include "diagnose/compile_errors.hpp"
#include "image/symbols/symbols.hpp"
#include "image/types/debug_types.hpp"
#include "image/types/types_record.hpp"
#include "jit/machine.hpp"
#include "names/demangle.hpp"
#include "source/options/options.hpp"
#include "source/scan/tokens.hpp"
#include "source/types/namespaces.hpp"
#include "source/types/skeleton.hpp"
#include "support/error.hpp"
#include "support/lazy.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// The files whose skeleton has failed, so that their later saves need not wait for it to fail again.
class FailedSkeletons {
public:
    bool contains(const std::string& name) {
        const std::lock_guard lock{mutex_};
        return failed_.contains(absolute_path(name));
    }
    void add(const std::string& name) {
        const std::lock_guard lock{mutex_};
        if (is_file(name)) failed_.insert(absolute_path(name));
    }

private:
    std::mutex mutex_;
    std::set<std::string> failed_;
};

/// Whether it is a kernel of CUB's or Thrust's, made for none of the user's types.
bool is_all_nvidias(const KernelInfo& kernel) {
    const std::vector<Token> tokens = tokens_of(kernel.name, {});
    const auto is_users = [](const Token& before, const Token& word) {
        return word.is_name() && before != "::" &&
               !word.is_any({"cub", "thrust", "cuda", "std", "void", "bool", "char", "short", "int", "long", "float",
                             "double", "signed", "unsigned", "const", "volatile", "true", "false", "__half"});
    };
    return is_nvidias(kernel.name) && std::ranges::adjacent_find(tokens, is_users) == tokens.end();
}

/// A function's static variable, which NVRTC does not describe.
bool is_local(const Variable& variable) { return contains(variable.symbol, "_ZZ"); }

/// Whether the source declares a static of that name that is not const.
bool is_writable_static(const Variable& variable, std::string_view source) {
    const std::string_view name = std::string_view{variable.name}.substr(variable.name.rfind(':') + 1);
    bool is_writable = false;
    for (const Token& token : tokens_of(source, {})) {
        if (is_writable && token == name) return true;
        is_writable = token == "static" || (is_writable && !token.is_any({"const", "constexpr", "="}));
    }
    return false;
}

bool is_writable_static(const Variable& variable, const Source& source) {
    const auto in_memory = [&](const Header& header) { return is_writable_static(variable, header.text); };
    const auto on_disk = [&](const Dependency& header) {
        return header.content && is_writable_static(variable, try_read_file(header.path).value_or(Blob{}).text());
    };
    return is_writable_static(variable, source.text) ||
           std::ranges::any_of(source.task.options.compile.headers, in_memory) ||
           std::ranges::any_of(source.scan.own_dependencies(), on_disk);
}

/// How the types compare with the real code.
struct Coverage {
    std::vector<std::string> misfits;
    bool lacks_any = false;

    Coverage(const Variable& record, const Image& code, const Source& source, Compiler compiler) {
        const ModuleTypes types = decode_types(record).value_or(ModuleTypes{});
        const auto is_told = [&](const auto& told, const auto& symbol) {
            const auto found = told.find(symbol.name);
            if (found != told.end() && !fits(found->second, symbol)) misfits.push_back(excerpt(symbol.name));
            return found != told.end();
        };
        for (const Variable& variable : code.variables()) {
            // The classes that derive from another are described only where bodies make them.
            lacks_any |= is_virtual_table(variable.name);
            if (variable.internal || is_told(types.variables, variable)) continue;
            // PTX gives the type of a scalar that is no mere flag, and a constant table has no value to lose.
            const bool is_untold = variable.scalar == Scalar::unknown || variable.size == 1;
            lacks_any |= !is_local(variable) || (compiler == Compiler::nvcc && is_untold &&
                                                 (variable.initial.empty() || is_writable_static(variable, source)));
        }
        // A declaration is described only if a body uses it.
        for (const Variable& each :
             code.format() == Format::ptx ? code.data().outline().externs : std::vector<Variable>{})
            lacks_any |= each.scalar == Scalar::unknown && !types.variables.contains(source_name(each.symbol));
        for (const KernelInfo& kernel : code.kernels())
            lacks_any |= !is_told(types.kernels, kernel) && !kernel.params.empty() && !is_all_nvidias(kernel);
    }

    bool is_complete() const noexcept { return !lacks_any && misfits.empty(); }
};

/// Empty where it is no matter, or where the compiler does not answer.
std::vector<Namespace> namespaces_of(const ModuleTypes& types, Source source, const Attempt& attempt) try {
    const std::vector<std::string> names = namespaces_of_namesakes(types);
    const auto in_memory = [](const Header& header) { return may_have_inline_namespace(header.text); };
    const auto on_disk = [](const Dependency& header) {
        return may_have_inline_namespace(try_read_file(header.path).value_or(Blob{}).text());
    };
    if (names.empty() || (!may_have_inline_namespace(source.text) &&
                          std::ranges::none_of(source.task.options.compile.headers, in_memory) &&
                          std::ranges::none_of(source.scan.own_dependencies(), on_disk)))
        return {};
    source.text += ask_if_inline(names);
    const Blob code = Compilation{source, attempt, Wanted::types}.run().code;
    return read_if_inline(names,
                          to_image({.code = code}, source.facts.name, Producer::nvcc, source.task.options.limits));
} catch (const Error& error) {
    if (error.cause() != Cause::compile_failed) throw;
    return {};
}

Blob bytes_of(const Variable& record) { return Blob::copy_of(record.initial_value()); }

}  // namespace

TypesCompile::TypesCompile(Source source) : source_{std::move(source)} {
    Task& task = source_.task;
    CompileOptions& compile = task.options.compile;
    const bool is_lto = task.prefer_lto || compile.output == Format::lto;
    // LTO-IR lists no symbols by which a skeleton could be judged.
    is_whole_ = is_lto || per_process<FailedSkeletons>().contains(source_.facts.name);
    compile.relocatable |= is_lto;
    compile.output = Format::ptx;
    task.options.jit = {.debug = task.options.jit.debug};
    task.options.strict = task.options.on_demand_source = task.prefer_lto = false;
}

void TypesCompile::start(Compiler compiler) {
    const std::string text = is_whole_ ? source_.text : skeleton_of(source_.text);
    // NVRTC parses only one source at a time, so what it parses here adds to the real compile's time.
    const std::string lean = is_whole_ || compiler != Compiler::nvrtc ? text : without_unnamed_libraries(text);
    started_ = compile(lean, compiler);
    if (!started_->record && lean != text) started_ = compile(text, compiler);
}

TypesCompile::Result TypesCompile::compile(std::string text, Compiler compiler) const {
    Source source = source_;
    source.text = std::move(text);
    const CompileOptions& options = source.task.options.compile;
    const std::vector<Attempt> attempts = plan_attempts(source.facts, source.task, local_tools());
    Attempt attempt = *std::ranges::find(attempts, compiler, &Attempt::compiler);
    make_unoptimised(attempt.flags);
    // Otherwise a struct that is only pointed at has no size and no members.
    attempt.flags.emplace_back("-Xcudafe=--no_remove_unneeded_entities");

    Compilation compilation{source, attempt, Wanted::types};
    // A refusal is cached too, with its message as the log, or every later load would start the compiler again.
    const Artifact result = cached(compilation.key(), options.cache, [&] {
        Artifact artifact;
        try {
            artifact = compilation.run();
            ModuleTypes types =
                read_debug_types(to_image({.code = artifact.code}, source.facts.name, Producer::nvcc, options.limits));
            types.namespaces = namespaces_of(types, source, attempt);
            artifact.code = bytes_of(encode_types(types));
        } catch (const Error& error) {
            if (error.cause() == Cause::context_lost) throw;
            artifact = {.record = {.log = error.message()}};
            compilation.note_inputs(artifact);
            if (!gives_way(error) || error.log().empty()) artifact.why_uncached = "it may not fail next time";
            log(LogLevel::debug, "the compile for types failed: {}", error.message());
        }
        return artifact;
    });
    compilation.note_precompilable(result);
    return {compiler, record_in(result), result.record.log, !result.why_uncached.empty()};
}

Artifact TypesCompile::finish(const Image& code, Compiler compiler) {
    const auto coverage_of = [&](const Result& result) { return Coverage{*result.record, code, source_, compiler}; };
    if (!started_ || started_->compiler != compiler) start(compiler);
    Result result = *started_;
    if (!is_whole_ && (!result.record || !coverage_of(result).is_complete())) {
        per_process<FailedSkeletons>().add(source_.facts.name);
        result = compile(source_.text, compiler);
    }

    Artifact types{.code = result.record ? bytes_of(*result.record) : Blob{}};
    if (result.is_passing) types.why_uncached = "the compile for types may end otherwise next time";
    std::vector<std::string>& warnings = types.record.warnings;
    if (!result.record) {
        warnings.push_back(fmt::format("the types in {} are not known, as the compile for them failed: {}", code.name(),
                                       result.failure));
    } else if (const std::vector<std::string> misfits = coverage_of(result).misfits; !misfits.empty()) {
        warnings.push_back(fmt::format(
            "{}: these have no layout, as the sizes in the compiler's debug information are not those of the code: {}",
            code.name(), join(misfits, ", ")));
    }
    return types;
}

std::optional<Variable> record_in(const Artifact& types) {
    if (types.code.size() == 0) return std::nullopt;
    return record_of_bytes(types.code.bytes());
}

}  // namespace cuload::detail
