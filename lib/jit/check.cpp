#include <cuload/build.hpp>
#include <cuload/callback.hpp>
#include <cuload/check.hpp>
#include <unordered_set>

#include "cuda/driver.hpp"
#include "cuda/toolkit.hpp"
#include "diagnose/selection.hpp"
#include "image/lookup.hpp"
#include "image/read.hpp"
#include "image/releases.hpp"
#include "jit/lto_symbols.hpp"
#include "jit/prepare.hpp"
#include "jit/targets.hpp"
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

Symbol require(const Lookup& lookup, std::string_view name) {
    if (const Symbol* const found = lookup.find(name, Sought::any)) return *found;
    lookup.fail_to_find(name, Sought::any);
}

Target target_for(const CheckOptions& options, Report& report) {
    Target target = options.arch ? Target{*options.arch} : local_target();
    if (options.driver) {
        target.driver = options.driver;
    } else if (const Driver* const cuda = try_driver()) {
        target.driver = cuda->version;
    } else {
        report.warnings.emplace_back(
            "not verified: the driver's version, as none was given and there is no driver here");
    }
    if (target.driver && !newest_ptx(*target.driver)) {
        report.warnings.push_back(fmt::format(
            "not verified: which PTX versions CUDA {} reads, as it is newer than cuload", target.driver->str()));
    }
    return target;
}

/// A link drops the device functions that no kernel calls, so it is the inputs that are searched.
void check_required(const std::vector<Image>& inputs, const Image& result, const Job& job,
                    const std::vector<std::string>& names, Report& report) {
    if (names.empty()) return;
    Symbols symbols;
    for (const Image& input : inputs) {
        const Image code = select_code(input, job.target, inputs.size() == 1 ? Purpose::load : Purpose::link);
        if (code.entries().front().kind == Format::lto && toolkit().nvjitlink.empty()) {
            report.warnings.emplace_back(
                "not verified: the required names, as only nvJitLink can list those of LTO-IR");
            return;
        }
        add_missing(symbols, list_symbols(code));
    }
    const SymbolIndex index{symbols, result.data().record.aliases};
    for (const std::string& name : names) require({index, result.name()}, name);
}

/// `read` gives the inputs for a job.
Report judge(const CheckOptions& options, const Callback<std::vector<Image>(const Job&)>& read) {
    Report report;
    try {
        const LoadOptions load{
            .compile = options.compile, .strict = options.strict, .image = options.image, .limits = options.limits};
        const Job job{Goal::check, target_for(options, report), load};
        const std::vector<Image> inputs = read(job);
        const Image result = prepare(inputs, job);
        report.warnings.insert(report.warnings.end(), result.warnings().begin(), result.warnings().end());
        report.log = result.log();
        check_required(inputs, result, job, options.require, report);
    } catch (...) {
        report.error = current_error();
    }
    return report;
}

}  // namespace

Report check(const Image& image, const CheckOptions& options) {
    return judge(options, [&](const Job&) { return std::vector{image}; });
}

Report check(const Path& file, const CheckOptions& options) { return check(std::vector{file}, options); }

Report check(const std::vector<Path>& files, const CheckOptions& options) {
    Report report = judge(options, [&](const Job& job) { return read_inputs(files, job); });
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

Symbols list_symbols(const Image& image) {
    Symbols symbols = image.symbols();
    for (std::size_t i = 0; i < image.entries().size(); ++i) {
        if (image.entries()[i].kind != Format::lto) continue;
        const std::optional<Image> listed = lto_listing(image.extract(i));
        if (!listed)
            fail_without("nvJitLink 13.0 or later",
                         fmt::format("listing {}, which is LTO-IR with undefined symbols,", image.name()));
        add_missing(symbols, listed->symbols());
    }
    return symbols;
}

Symbol require_symbol(const Image& image, std::string_view name) {
    const Symbols symbols = list_symbols(image);
    return require({SymbolIndex{symbols, image.data().record.aliases}, image.name()}, name);
}

}  // namespace cuload
