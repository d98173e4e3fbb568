#include "source/compile.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "cuda/nvcc.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "image/symbols/symbols.hpp"
#include "image/types/types_record.hpp"
#include "jit/machine.hpp"
#include "jit/optimiser.hpp"
#include "jit/prepare.hpp"
#include "source/compilers/instances.hpp"
#include "source/options/compile_commands.hpp"
#include "source/options/options.hpp"
#include "source/types/types.hpp"
#include "support/encoding.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace cuload {
namespace detail {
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

/// Of several sources, each instantiates the templates that it or a header of its own names.
void drop_foreign_instances(CompileOptions& options, std::string_view source, const IncludeScan& scan) {
    std::erase_if(options.instantiate, [&](const std::string& expression) {
        const std::string_view name = template_name(expression);
        const auto in_memory = [&](const Header& header) { return contains(header.text, name); };
        const auto on_disk = [&](const Dependency& header) {
            return !scan.is_in_toolkit(header.path) &&
                   contains(try_read_file(header.path).value_or(Blob{}).text(), name);
        };
        return !contains(source, name) && std::ranges::none_of(options.headers, in_memory) &&
               std::ranges::none_of(scan.dependencies(), on_disk);
    });
}

struct Compiled {
    Image code;
    Attempt attempt;
    /// Covers all that the code was made from. Empty where that is not known.
    std::optional<Digest> inputs;
    std::shared_ptr<const Optimiser> optimiser{};
};

/// Runs a compiler, which the cache has not spared, and may do other work beside it.
using Runner = std::function<void(const std::function<void()>& compile)>;

void run_alone(const std::function<void()>& compile) { compile(); }

std::optional<Digest> inputs_of(const Digest& key, const Artifact& artifact) {
    if (!artifact.why_uncached.empty()) return std::nullopt;
    Hasher all;
    all.add(key);
    for (const Dependency& each : artifact.dependencies) all.add(each.path).add(each.content.value_or(Digest{}));
    return all.digest();
}

Artifact run_either(Compilation& first, Compilation& second, Compiler passed_over) try {
    return first.run();
} catch (const Error& refusal) {
    if (!gives_way(refusal)) throw;
    log(LogLevel::info, "{} is passed over: {}", name_of(passed_over), refusal.message());
    Artifact artifact;
    try {
        artifact = second.run();
    } catch (const Error& error) {
        throw Error{truer_failure(refusal, error)};
    }
    first.note_inputs(artifact);
    if (refusal.log().empty()) artifact.why_uncached = "the first compiler did not run, and may next time";
    artifact.record.warnings.push_back(fmt::format("{} compiled this source, since {} could not: {}",
                                                   artifact.record.route.front().tool, name_of(passed_over),
                                                   line_at(refusal.message(), 1)));
    return artifact;
}

/// One cache entry holds the outcome of both attempts, so a hit need not wait for the first to fail again.
Compiled run_compilers(Source& source, const std::vector<Attempt>& attempts, const Runner& runner = run_alone) {
    Compilation first{source, attempts.front(), Wanted::code};
    std::optional<Compilation> second;
    if (attempts.size() > 1) second.emplace(source, attempts.back(), Wanted::code);
    const Digest key = second ? chain(first.key(), second->key()) : first.key();
    Artifact artifact = cached(key, source.task.options.compile.cache, [&] {
        Artifact made;
        runner([&] { made = second ? run_either(first, *second, attempts.front().compiler) : first.run(); });
        return made;
    });
    const std::optional<Digest> inputs = inputs_of(key, artifact);
    if (!second || artifact.record.route.at(0).tool == attempts.front().taken().tool)
        return {first.finish(std::move(artifact)), attempts.front(), inputs};
    return {second->finish(std::move(artifact)), attempts.back(), inputs};
}

/// With the optimiser for its late kernels, if it is to have any. A source that cannot is compiled again, whole.
Compiled compile_code(Source& source, const std::vector<Attempt>& attempts, const Runner& runner = run_alone) {
    Compiled compiled = run_compilers(source, attempts, runner);
    if (!compiled.attempt.optimiser) return compiled;
    try {
        compiled.optimiser = std::make_shared<const Optimiser>(compiled.code, *compiled.attempt.optimiser, source.task);
        compiled.code = compiled.optimiser->core();
        return compiled;
    } catch (const Error& error) {
        if (error.cause() != Cause::link_failed) throw;
        Task whole = source.task;
        whole.options.on_demand = true;
        whole.options.on_demand_source = false;
        compiled = run_compilers(source, plan_attempts(source.facts, whole, local_tools()));
        compiled.code = with_warnings(compiled.code, {optimised_whole_warning(source.facts.name, error.message())});
        return compiled;
    }
}

/// The code with its types: stored in it where it is to be kept, and otherwise beside it.
Image with_types(const Compiled& compiled, Variable types, const Source& source) {
    const Image& code = compiled.code;
    if (source.task.is_kept() && code.format() == Format::ptx)
        return with_text(code, std::string{code.data().blob.text()} + declare_record(types));
    if (!source.facts.stores_types || code.entries().front().kind == Format::lto) {
        BuildRecord record = code.data().record;
        if (source.facts.linked) types.file = file_name(code.name());
        record.type_records.push_back(std::move(types));
        if (source.facts.stores_types && source.task.options.compile.types == true)
            record.warnings.push_back(
                fmt::format("the types in {} are not stored, as LTO-IR has no place for them", code.name()));
        return with_record(code, std::move(record));
    }
    // Only a toolkit with no ptxas gives a cubin here. The one way to its assembler is through NVRTC, from source.
    Source again = source;
    again.text += define_record(types);
    return with_record(run_compilers(again, {compiled.attempt}).code, code.data().record);
}

Compiled compile_code_and_types(Source& source, const std::vector<Attempt>& attempts) {
    const Compiler likely = attempts.front().compiler;
    // Only one compile at a time can use precompiled headers, which save more than a second thread would.
    // A second thread would also wait for the very compile that a log sink was called from.
    const bool takes_turns = in_log_sink() || (source.precompiled != nullptr && likely == Compiler::nvrtc &&
                                               PrecompiledHeaders::would_pay(source.scan));
    std::optional<TypesCompile> types;
    Compiled real = compile_code(source, attempts, [&](const std::function<void()>& compile) {
        types.emplace(source);
        parallel_for(2, takes_turns ? 1 : source.task.threads,
                     [&](std::size_t job) { job == 0 ? compile() : types->start(likely); });
    });

    // What the code was made from settles the types too, so a warm load finds them with no second look at any header.
    const Digest key = cache_key("types of code").add(real.inputs.value_or(Digest{})).digest();
    const Artifact found = cached(key, real.inputs && source.task.options.compile.cache, [&] {
        return (types ? *types : types.emplace(source)).finish(real.code, real.attempt.compiler);
    });
    if (std::optional<Variable> record = record_in(found)) real.code = with_types(real, *std::move(record), source);
    real.code = with_warnings(real.code, found.record.warnings);
    return real;
}

/// Gives the source the options of its entry in the database, and finds the headers that it names.
Source read_source(const SourceText& given, Task task, const Reloading& reloading) {
    const LoadOptions& load = task.options;
    CompileOptions& options = task.options.compile = normalised(load.compile);
    apply_compile_commands(given.name, task, reloading.dependencies);
    lift_raw_options(task);
    options.cache &= load.jit.cache;
    options.limits = load.limits;

    enforce_limit(given.bytes.size(), load.limits.file_bytes, given.name, "the size in bytes", "file_bytes");
    std::string text = clean_source(given.bytes, given.name);
    IncludeScan scan{text, given.name, options, toolkit().include_paths};
    if (given.linked) drop_foreign_instances(options, text, scan);
    SourceFacts facts{.name = given.name,
                      .origin = given.origin,
                      .linked = given.linked,
                      .stores_types = task.is_kept() && options.types.value_or(task.goal == Goal::build),
                      .may_need_specific_target = scan.may_need_specific_target(),
                      .has_unseen_options = takes_unseen_options(options.options)};
    return {std::move(facts), std::move(text), std::move(task), std::move(scan), reloading.precompiled};
}

Image compile_alone(const SourceText& text, const CompileOptions& options) {
    const LoadOptions load{.jit = {.cache = options.cache}, .compile = options, .limits = options.limits};
    const Input compiled =
        compile_source(text, {Goal::compile, options.arch ? Target{*options.arch} : local_target(), load});
    const Image& code = compiled.image;
    Task task = compiled.source_task.value();
    // A compiler that does not know the GPU has made PTX for an older one, which the driver must finish.
    if (options.output == Format::cubin && code.format() == Format::ptx &&
        code.entries().front().arch.sm() == task.target.arch.sm()) {
        const auto from_runtime = [](const Symbol& symbol) { return is_device_runtime(symbol.symbol); };
        task.options.compile.relocatable |= std::ranges::any_of(code.undefined(), from_runtime);
        return std::get<Loadable>(Preparation{{compiled}, task}.first()).code;
    }
    const Image image = with_idle_options(compiled);
    for (const std::string& warning : image.warnings()) log(LogLevel::warning, "{}", warning);
    return image;
}

}  // namespace

Input compile_source(const SourceText& text, Task task, const Reloading& reloading) {
    const std::set<std::string> made_with = macros_and_instances(task.options.compile);
    std::vector<std::string> warnings;
    Source source = read_source(text, std::move(task), reloading);
    const auto tell_watcher = [&] {
        if (reloading.dependencies != nullptr) reloading.dependencies->add(source.scan.own_dependencies());
    };
    tell_watcher();  // already now, so that a save to a header which is new to this build can stop it
    if (!source.scan.tile_file().empty()) {
        warnings.push_back(
            fmt::format("{} has a __tile_global__ kernel, and cuload compiles no tile code; "
                        "build it with nvcc -enable-tile -tilefatbin, and load that file",
                        source.scan.tile_file()));
    }

    try {
        const std::vector<Attempt> attempts = plan_attempts(source.facts, source.task, local_tools());
        const bool wants_types = source.task.options.compile.types.value_or(true);
        const Compiled compiled =
            wants_types ? compile_code_and_types(source, attempts) : compile_code(source, attempts);
        if (compiled.code.from_cache() && reloading.dependencies != nullptr) {
            for (const std::string& header : compiled.code.headers()) source.scan.add_opened(header);
        }
        tell_watcher();
        Image code = with_warnings(compiled.code, warnings);
        if (!made_with.empty()) {
            BuildRecord record = code.data().record;
            record.made_with = made_with;
            code = with_record(code, std::move(record));
        }
        return {code, source.task, compiled.optimiser};
    } catch (const Error&) {
        tell_watcher();
        throw;
    }
}

Image with_idle_options(const Input& compiled) {
    const Task& task = compiled.source_task.value();
    std::vector<std::string> warnings;
    for (std::string& warning :
         idle_options({{{.name = compiled.image.name(), .kind = InputFacts::Kind::source}}}, task))
        warn_or_refuse(warnings, std::move(warning), Cause::invalid_argument, task.options);
    return with_warnings(compiled.image, warnings);
}

}  // namespace detail

using namespace detail;

Image compile(std::string_view source, std::string_view name, const CompileOptions& options) {
    return compile_alone({std::string{name}, source, Origin::string}, options);
}

Image compile_file(const Path& path, const CompileOptions& options) {
    return compile_alone({path.str(), read_file(path.str(), options.limits.file_bytes).text(), Origin::file}, options);
}

}  // namespace cuload
