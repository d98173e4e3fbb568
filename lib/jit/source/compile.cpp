#include "jit/source/compile.hpp"

#include <algorithm>

#include "cuda/nvcc.hpp"
#include "image/symbols/symbols.hpp"
#include "jit/machine.hpp"
#include "jit/run/run.hpp"
#include "jit/source/compilation.hpp"
#include "jit/source/compile_commands.hpp"
#include "jit/source/instances.hpp"
#include "jit/source/optimiser.hpp"
#include "jit/source/options.hpp"
#include "jit/source/precompiled.hpp"
#include "jit/source/remembered_files.hpp"
#include "jit/source/types.hpp"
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

/// Those that have needed nvcc.
struct NvccFiles : RememberedFiles {};
/// Those whose types have been seen to matter.
struct TypedFiles : RememberedFiles {};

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

void tell_watcher(const Task& task, const IncludeScan& scan) {
    for (const Dependency& file : scan.dependencies()) {
        if (task.dependencies != nullptr && !scan.is_in_toolkit(file.path)) task.dependencies->add({&file, 1});
    }
}

struct Compiled {
    Outcome outcome;
    std::shared_ptr<const Optimiser> optimiser{};
};

Compiled follow_source(const Route& route, const Task& task, SourceFile& source, const InputFacts& facts) {
    const auto [code, step] = follow(route, {.task = task, .source = &source});
    if (step.output != Format::lto || step.then.empty()) return {{code, step}};
    std::vector<std::string> warnings;
    try {
        const bool by_nvrtc = step.action == Step::Action::nvrtc;
        const OwnCode own =
            by_nvrtc ? read_own_code(source.text, source.name, task.options.compile, source.scan) : OwnCode{};
        const auto optimiser =
            std::make_shared<const Optimiser>(code.value(), step.then.front(), task, host_constants_in(own));
        return {{optimiser->core(), step}, optimiser};
    } catch (const Error& error) {
        if (error.cause() != Cause::link_failed) throw;
        warnings.push_back(optimised_whole_warning(source.name, error.message()));
    }
    Task plain = task;
    plain.options.on_demand_source = false;
    const Outcome whole = follow(plan({&facts, 1}, plain, local_tools()), {.task = plain, .source = &source});
    return {{with_warnings(whole.code.value(), warnings), whole.step}};
}

Compiled follow_with_types(const Route& route, const Task& task, SourceFile& source, const InputFacts& facts) {
    TypesCompile types{source, facts, task};
    // Only one compile at a time can use precompiled headers, which save more than a second thread would.
    const bool takes_turns = task.precompiled != nullptr && route.steps.front().action == Step::Action::nvrtc &&
                             PrecompiledHeaders::would_pay(source.scan);
    // With late kernels the types may take longer than all the rest, so they wait until they are seen to matter.
    const bool waits = task.options.on_demand_source && !task.options.compile.types &&
                       !per_process<TypedFiles>().contains(source.name);
    Compiled real;
    parallel_for(waits ? 1 : 2, takes_turns ? 1 : task.threads, [&](std::size_t job) {
        if (job == 0) real = follow_source(route, task, source, facts);
        if (job == 1) types.start();
    });
    if (waits && real.optimiser && !has_use_for_types(real.outcome.code.value())) return real;
    if (waits) {
        per_process<TypedFiles>().add(source.name);
        types.start();
    }
    real.outcome.code = types.finish(real.outcome.code.value());
    return real;
}

/// PTX as the cubin that `compile` was asked for.
Image assembled(const Image& ptx, Task task) {
    LoadOptions& options = task.options;
    const auto from_runtime = [](const Symbol& symbol) { return is_device_runtime(symbol.symbol); };
    options.compile.relocatable |= std::ranges::any_of(ptx.undefined(), from_runtime);
    options.jit.cache = options.compile.cache;
    const InputFacts facts = facts_of(ptx);
    return follow(plan({&facts, 1}, task, local_tools()), {task, {&ptx, 1}}).code.value();
}

}  // namespace

CompiledSource compile_source(std::string_view raw, const std::string& name, Task task, bool alone) {
    const LoadOptions& load = task.options;
    CompileOptions& options = task.options.compile = normalised(load.compile);
    std::vector<std::string> warnings = apply_compile_commands(name, task);
    lift_raw_options(task);
    options.cache &= load.jit.cache;
    options.limits = load.limits;

    enforce_limit(raw.size(), load.limits.file_bytes, name, "the size in bytes", "file_bytes");
    SourceFile source{clean_source(raw, name), name, options};
    IncludeScan& scan = source.scan;
    if (!alone) drop_foreign_instances(options, source.text, scan);
    const InputFacts facts{.name = name,
                           .kind = InputFacts::Kind::source,
                           .needs_link = !alone,
                           .needs_nvcc = per_process<NvccFiles>().contains(name),
                           .may_need_specific_target = scan.may_need_specific_target(),
                           .has_unseen_options = takes_unseen_options(options.options)};
    const Route route = plan({&facts, 1}, task, local_tools());

    try {
        if (!scan.tile_file().empty()) {
            warn_or_refuse(warnings,
                           fmt::format("{} has a __tile_global__ kernel, and cuload compiles no tile code; "
                                       "build it with nvcc -enable-tile -tilefatbin, and load that file",
                                       scan.tile_file()),
                           Cause::compile_failed, load);
        }
        const auto [outcome, optimiser] =
            (task.wants_types ? follow_with_types : follow_source)(route, task, source, facts);
        const auto& [code, step] = outcome;
        const bool by_nvcc = step.action == Step::Action::nvcc;
        if (by_nvcc && options.compiler == Compiler::automatic) per_process<NvccFiles>().add(name);
        if (code->from_cache() && task.dependencies != nullptr) {
            for (const std::string& header : code->headers()) scan.add_opened(header, by_nvcc);
        }
        tell_watcher(task, scan);
        return {with_warnings(*code, warnings), task, optimiser};
    } catch (const Error&) {
        tell_watcher(task, scan);
        throw;
    }
}

Image with_idle_options(const CompiledSource& source) {
    std::vector<std::string> warnings;
    for (std::string& warning :
         idle_options({{{.name = source.code.name(), .kind = InputFacts::Kind::source}}}, source.task))
        warn_or_refuse(warnings, std::move(warning), Cause::invalid_argument, source.task.options);
    return with_warnings(source.code, warnings);
}

}  // namespace detail

using namespace detail;

Image compile(std::string_view source, std::string_view name, const CompileOptions& options) {
    const LoadOptions load{.compile = options, .limits = options.limits};
    const Task task{Goal::compile, options.arch ? Target{*options.arch} : local_target(), load};
    const CompiledSource compiled = compile_source(source, std::string{name}, task, true);
    Image image = with_idle_options(compiled);
    const bool unfinished = options.output == Format::cubin && image.format() == Format::ptx;
    if (unfinished && image.entries().front().arch.sm() == task.target.arch.sm())
        image = assembled(image, compiled.task);
    for (const std::string& warning : image.warnings()) log(LogLevel::warning, "{}", warning);
    return image;
}

Image compile_file(const Path& path, const CompileOptions& options) {
    return compile(read_file(path.str(), options.limits.file_bytes).text(), path.str(), options);
}

}  // namespace cuload
