#include <algorithm>
#include <cuload/build.hpp>
#include <cuload/check.hpp>
#include <unordered_set>

#include "cuda/toolkit.hpp"
#include "image/select.hpp"
#include "image/symbols/lookup.hpp"
#include "jit/prepare.hpp"
#include "jit/run/lto_symbols.hpp"
#include "offline/check_options.hpp"
#include "offline/driver_cache.hpp"
#include "offline/library_verdict.hpp"
#include "source/compile.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

namespace {

template <class T>
void add_missing(std::vector<T>& all, const std::vector<T>& more) {
    std::unordered_set<std::string> known;
    for (const T& symbol : all) known.insert(symbol.symbol);
    for (const T& symbol : more) {
        if (known.insert(symbol.symbol).second) all.push_back(symbol);
    }
}

void add_missing(Symbols& all, const Symbols& more) {
    add_missing(all.kernels, more.kernels);
    add_missing(all.variables, more.variables);
    add_missing(all.functions, more.functions);
    add_missing(all.undefined, more.undefined);
}

Symbols symbols_with_lto(const Image& image, bool cache) {
    Symbols symbols = image.symbols();
    for (std::size_t i = 0; i < image.entries().size(); ++i) {
        if (image.entries()[i].kind != Format::lto) continue;
        const std::optional<Image> listed = lto_listing(image.extract(i), cache);
        if (!listed)
            fail_without("nvJitLink 13.0 or later",
                         fmt::format("listing {}, which is LTO-IR with undefined symbols,", image.name()));
        add_missing(symbols, listed->symbols());
    }
    return symbols;
}

Symbol require(const Lookup& lookup, std::string_view name) {
    if (const Symbol* const found = lookup.find(name, Sought::any)) return *found;
    lookup.fail_to_find(name, Sought::any);
}

/// A link drops the device functions that no kernel calls, so it is the inputs that are searched.
void check_required(const std::vector<Image>& codes, const Image& result, const std::vector<std::string>& names,
                    bool cache, Report& report) {
    if (names.empty()) return;
    Symbols symbols = result.symbols();
    bool all_listed = true;
    for (const Image& code : codes) {
        const Format kind = code.entries().front().kind;
        const bool listed = kind == Format::lto ? can_list_lto(codes.size() == 1) : kind != Format::unknown;
        if (listed) add_missing(symbols, symbols_with_lto(code, cache));
        all_listed &= listed;
    }
    const SymbolIndex index{symbols, result.data().record.aliases};
    const Lookup lookup{index, result};
    for (const std::string& name : names) {
        if (all_listed) require(lookup, name);
        if (lookup.find(name, Sought::any) == nullptr)
            note_unverified(report,
                            fmt::format("whether it has {}, as not all of its symbols can be listed here", name));
    }
}

std::size_t ptx_bytes_in(const std::vector<Image>& codes, const std::vector<Path>& files) {
    // Large PTX that the cache knows is never read.
    if (codes.empty()) return static_cast<std::size_t>(Stamp::of(files.front().str()).size);
    std::size_t bytes = 0;
    for (const Image& code : codes) bytes += code.format() == Format::ptx ? code.bytes().size() : 0;
    return bytes;
}

void note_route(const std::vector<StepTaken>& route, const Target& target, Report& report) {
    for (const StepTaken& step : route) report.route.push_back(step.description);
    if (std::ranges::none_of(route, &StepTaken::by_driver)) return;
    if (auto warning = driver_cache_warning(report.ptx_bytes, target.arch))
        report.warnings.push_back(*std::move(warning));
}

/// cuload makes up for an old driver in ways that a program or a library which loads its own code does not.
void judge_by_itself(const Path& file, const Task& task, Report& report) {
    if (!task.target.driver || (report.ptx_bytes == 0 && *task.target.driver >= first_driver_with_zstd)) return;
    const std::optional<Error> refusal =
        judge_file(Image::all_from_file(file, task.options.limits), task.target, {}, {}).report.error;
    if (!refusal || refusal->cause() != Cause::driver_too_old) return;
    if (task.driver_only) throw Error{*refusal};
    note_unverified(report, fmt::format("that {} runs by itself. It loads only through cuload, since the driver is too "
                                        "old for it, as check_all (--all) explains",
                                        file.str()));
}

/// A newer driver is of no use to code that lacks the GPU, so that is said before anything about the driver.
std::vector<Input> with_code_for(const Target& target, std::vector<Input> inputs) {
    if (inputs.size() == 1 && !inputs.front().is_result && !inputs.front().image.entries().empty() &&
        inputs_to_relink(inputs.front().image, target.arch).empty()) {
        [[maybe_unused]] const Candidates some{inputs.front().image, target, Purpose::load};
    }
    return inputs;
}

/// `files` are those that `read` makes the inputs from, if any.
Report judge(const CheckOptions& options, const std::vector<Path>& files,
             const std::function<std::vector<Input>(const Task&)>& read) {
    Report report;
    try {
        const LoadOptions load = load_options(options);
        const Task task{.goal = Goal::check,
                        .target = target_for(options, report),
                        .options = load,
                        .prefer_lto = load.compile.output == Format::lto,
                        .required = options.require,
                        .driver_only = options.driver_only};
        Preparation preparation{with_code_for(task.target, read(task)), task};
        const Image result = std::get<Loadable>(preparation.first()).code;
        report.complete &= !result.data().record.unverified;
        report.warnings.insert(report.warnings.end(), result.warnings().begin(), result.warnings().end());
        report.log = result.log();
        report.compiled_by = result.compiled_by();
        report.ptx_bytes = ptx_bytes_in(preparation.codes(), files);
        note_route(result.data().record.route, task.target, report);
        if (files.size() == 1 && preparation.is_of_host_file()) judge_by_itself(files.front(), task, report);
        check_required(preparation.codes(), result, options.require, load.jit.cache, report);
    } catch (...) {
        report.error = current_error();
    }
    report.complete |= !report.ok();
    return report;
}

}  // namespace

Report check(const Image& image, const CheckOptions& options) {
    return judge(options, {}, [&](const Task&) { return inputs_of({&image, 1}); });
}

Report check(const Path& file, const CheckOptions& options) { return check(std::vector{file}, options); }

Report check(const std::vector<Path>& files, const CheckOptions& options) {
    Report report = judge(options, files, [&](const Task& task) { return inputs_from(files, task); });
    // With no GPU to judge for, what is wrong with a file on every GPU is still the better answer.
    if (report.error && report.error->cause() == Cause::no_driver) {
        try {
            for (const Path& file : files) {
                if (!is_source_file(file)) Image::all_from_file(file, options.limits).front().symbols();
            }
        } catch (const Error& error) {
            report.error = error;
        }
    }
    return report;
}

Symbols list_symbols(const Image& image) { return symbols_with_lto(image, true); }

Symbol require_symbol(const Image& image, std::string_view name) {
    const Symbols symbols = list_symbols(image);
    return require({SymbolIndex{symbols, image.data().record.aliases}, image}, name);
}

}  // namespace cuload
