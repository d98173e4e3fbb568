#include "jit/source/compile.hpp"

#include <algorithm>

#include "cache/cache.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/compile_errors.hpp"
#include "image/symbols/symbols.hpp"
#include "jit/machine.hpp"
#include "jit/run/assemble.hpp"
#include "jit/source/compilation.hpp"
#include "jit/source/instances.hpp"
#include "jit/source/options.hpp"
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

/// The files that have needed nvcc, so that their later saves need not wait for NVRTC to fail.
class NvccFiles {
public:
    bool contains(const std::string& name) {
        const std::lock_guard lock{mutex_};
        return paths_.contains(absolute_path(name));
    }
    void add(const std::string& name) {
        const std::lock_guard lock{mutex_};
        if (is_file(name)) paths_.insert(absolute_path(name));
    }

private:
    std::mutex mutex_;
    std::set<std::string> paths_;
};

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

/// Any step's cached result will do. Otherwise each is tried, and of two failures only the truer is reported.
std::pair<Artifact, const Step*> follow(const Route& route, const std::string& source, const std::string& name,
                                        const Task& task, IncludeScan& scan) {
    const bool cache = task.options.compile.cache;
    std::vector<Compilation> compilations;
    std::vector<Digest> keys;
    for (const Step& step : route.steps) {
        keys.push_back(compilations.emplace_back(source, name, task, step, scan).key());
        if (auto hit = cache ? find_cached(keys.back()) : std::nullopt) return {*std::move(hit), &step};
    }
    std::optional<Error> failure;
    for (std::size_t i = 0; i < route.steps.size(); ++i) {
        const Step& step = route.steps[i];
        try {
            log(LogLevel::debug, "route: {}", step.describe());
            return {cached(keys[i], cache, [&] { return compilations[i].run(); }), &step};
        } catch (const Error& error) {
            failure = failure ? truer_failure(*failure, error) : error;
            if (std::ranges::count(step.excused, error.cause()) == 0) break;
        }
    }
    throw Error{failure.value()};
}

void tell_watcher(const Task& task, const IncludeScan& scan) {
    for (const Dependency& file : scan.dependencies()) {
        if (task.read != nullptr && !scan.is_in_toolkit(file.path)) task.read->add({&file, 1});
    }
}

/// nvcc's PTX as the cubin that `compile` was asked for.
Image assembled(const Image& ptx, LoadOptions options, const Target& target) {
    const auto from_runtime = [](const Symbol& symbol) { return is_device_runtime(symbol.symbol); };
    options.compile.relocatable |= std::ranges::any_of(ptx.undefined(), from_runtime);
    const Task task{Goal::compile, target, options};
    const InputFacts facts = facts_of(ptx);
    const Step step = plan({&facts, 1}, task, local_tools()).steps.front();
    Hasher key = cache_key("nvcc's PTX").add(ptx.data().digest()).add(identity_of(toolkit().ptxas));
    add_to_key(key, step.flags);
    Artifact artifact = cached(key.digest(), options.compile.cache, [&] { return assemble(step, ptx, task); });
    return to_image(std::move(artifact), ptx.name(), Producer::nvcc, options.limits, {&ptx, 1});
}

}  // namespace

Image compile_source(std::string_view raw, const std::string& name, const Task& given, bool alone) {
    LoadOptions load = given.options;
    CompileOptions& options = load.compile = normalised(load.compile);
    options.cache &= load.jit.cache;
    options.limits = load.limits;
    const Task task{given.goal, given.target,     load,        given.prefer_lto, given.always_link,
                    {},         given.background, given.piece, given.read,       given.precompiled};

    enforce_limit(raw.size(), load.limits.file_bytes, name, "the size in bytes", "file_bytes");
    const InputFacts facts{.name = name,
                           .kind = InputFacts::Kind::source,
                           .needs_link = !alone,
                           .needs_nvcc = per_process<NvccFiles>().contains(name)};
    const Route route = plan({&facts, 1}, task, local_tools());
    const std::string source = clean_source(raw, name);
    IncludeScan scan{source, name, options, toolkit().include_paths};
    if (!alone) drop_foreign_instances(options, source, scan);

    try {
        auto [artifact, step] = follow(route, source, name, task, scan);
        const bool by_nvcc = step->action == Step::Action::nvcc;
        if (by_nvcc && options.compiler == Compiler::automatic) per_process<NvccFiles>().add(name);
        if (artifact.record.from_cache && task.read != nullptr) {
            for (const std::string& header : artifact.record.headers) scan.add_opened(header, by_nvcc);
        }
        tell_watcher(task, scan);
        return to_image(std::move(artifact), name, by_nvcc ? Producer::nvcc : Producer::nvrtc, load.limits);
    } catch (const Error&) {
        tell_watcher(task, scan);
        throw;
    }
}

}  // namespace detail

using namespace detail;

Image compile(std::string_view source, std::string_view name, const CompileOptions& options) {
    const LoadOptions load{.compile = options, .limits = options.limits};
    const Task task{Goal::compile, options.arch ? Target{*options.arch} : local_target(), load};
    Image image = compile_source(source, std::string{name}, task, true);
    const bool unfinished = options.output == Format::cubin && image.format() == Format::ptx;
    if (unfinished && image.entries().front().arch.sm() == task.target.arch.sm())
        image = assembled(image, load, task.target);
    for (const std::string& warning : image.warnings()) log(LogLevel::warning, "{}", warning);
    return image;
}

Image compile_file(const Path& path, const CompileOptions& options) {
    return compile(read_file(path.str(), options.limits.file_bytes).text(), path.str(), options);
}

}  // namespace cuload
