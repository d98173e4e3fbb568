#include "diagnose/link_errors.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "diagnose/logs.hpp"
#include "image/producer.hpp"
#include "image/symbols/interfaces.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "names/name_index.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "target/releases.hpp"
#include "target/results.hpp"

namespace cuload::detail {
namespace {

struct Definition {
    const Symbol* symbol;
    /// Null for a library's.
    const LinkUnit* unit;
    bool is_kernel = false;
};

struct Reference {
    const Symbol* symbol;
    const LinkUnit* unit;
};

bool is_finished(const LinkUnit& unit) { return unit.code.format() == Format::cubin && !unit.code.data().relocatable; }

bool is_exported(const Definition& definition) {
    return definition.symbol->linkage != Linkage::local &&
           (definition.unit == nullptr || !is_finished(*definition.unit));
}

std::vector<Definition> definitions_in(std::span<const LinkUnit> units, const Symbols& provided) {
    std::vector<Definition> all;
    const auto add = [&](const Symbols& symbols, const LinkUnit* unit) {
        for (const Symbol& symbol : symbols.kernels) all.push_back({&symbol, unit, true});
        for (const Symbol& symbol : symbols.variables) all.push_back({&symbol, unit});
        for (const Symbol& symbol : symbols.functions) all.push_back({&symbol, unit});
    };
    for (const LinkUnit& unit : units) {
        if (unit.listing) add(unit.listing->symbols(), &unit);
    }
    add(provided, nullptr);
    return all;
}

std::vector<Reference> unresolved_in(std::span<const LinkUnit> units, const std::vector<Definition>& definitions) {
    std::unordered_set<std::string_view> exported;
    for (const Definition& definition : definitions) {
        if (is_exported(definition)) exported.insert(definition.symbol->symbol);
    }
    std::vector<Reference> uses;
    for (const LinkUnit& unit : units) {
        if (!unit.listing) continue;
        for (const Symbol& symbol : unit.listing->undefined()) {
            if (!exported.contains(symbol.symbol)) uses.push_back({&symbol, &unit});
        }
    }
    return uses;
}

/// Linkers drop the functions that no kernel or initialiser leads to, and with them what those need.
std::unordered_set<std::string_view> reached_in(std::span<const LinkUnit> units) {
    References all;
    for (const LinkUnit& unit : units) all.merge(references_of(unit.listing.value()));
    std::unordered_set<std::string_view> reached;
    for (std::vector<std::string_view> open{""}; !open.empty();) {
        const auto [first, end] = all.equal_range(open.back());
        open.pop_back();
        for (auto each = first; each != end; ++each) {
            if (reached.insert(each->second).second) open.push_back(each->second);
        }
    }
    return reached;
}

void refuse_duplicates(const std::vector<Definition>& definitions) {
    std::unordered_map<std::string_view, const LinkUnit*> owners;
    for (const Definition& each : definitions) {
        if (each.unit == nullptr || !is_exported(each) || each.symbol->linkage == Linkage::weak) continue;
        const auto [first, inserted] = owners.emplace(each.symbol->symbol, each.unit);
        if (inserted || first->second == each.unit) continue;
        fail(Cause::duplicate_symbol,
             fmt::format("{} is defined twice: in {} and in {}", excerpt(each.symbol->name), first->second->code.name(),
                         each.unit->code.name()),
             "remove one definition or input, or make the definition static or inline");
    }
}

void refuse_disagreements(std::span<const LinkUnit> units) {
    const auto describe = [](const Interface& each, const LinkUnit& unit) {
        return fmt::format("\n  in {}: {}{}", unit.code.name(), each.description,
                           each.size == 0 ? "" : " of " + counted(each.size, "byte"));
    };
    std::map<std::string, std::pair<Interface, const LinkUnit*>> seen;
    for (const LinkUnit& unit : units) {
        for (const auto& [symbol, ours] : unit.listing ? interfaces_of(*unit.listing) : Interfaces{}) {
            auto& [theirs, owner] = seen.try_emplace(symbol, ours, &unit).first->second;
            if (theirs.size == 0) theirs.size = ours.size;
            if (ours.description == theirs.description && (ours.size == 0 || ours.size == theirs.size)) continue;
            fail(Cause::type_mismatch,
                 fmt::format("the inputs disagree on what {} is{}{}", excerpt(source_name(symbol)),
                             describe(theirs, *owner), describe(ours, unit)),
                 "declare it once, in a header that both include");
        }
    }
}

std::optional<std::string> hint_for_library(std::string_view symbol) {
    if (symbol.starts_with("__nv_")) {
        return "that is a libdevice function: link nvvm/libdevice/libdevice.10.bc into the LLVM IR before making PTX "
               "(clang: give --cuda-path and drop -nocudalib)";
    }
    if (symbol.starts_with("_optix_")) return std::string{optix_hint};
    if (symbol.starts_with("__kmpc_")) return "that is OpenMP's device runtime, which only clang's own link step adds";
    if (symbol == "cudaDeviceSynchronize" || symbol.starts_with("__cudaDeviceSynchronize")) {
        return "CUDA 12 took cudaDeviceSynchronize out of device code: launch into cudaStreamTailLaunch instead";
    }
    return std::nullopt;
}

std::string hint_for(const Reference& use, std::span<const LinkUnit> units, const std::vector<Definition>& definitions,
                     const std::vector<std::string>& nearest) {
    if (auto hint = hint_for_library(use.symbol->symbol)) return *std::move(hint);
    for (const Definition& each : definitions) {
        if (each.unit == nullptr || each.unit == use.unit) continue;
        const Image& code = each.unit->code;
        if (each.symbol->symbol == use.symbol->symbol) {
            return fmt::format("{} defines it but does not export it: {}, and do not make it static", code.name(),
                               hint_to_relocate(code.data().producer));
        }
        if (without_parameters(each.symbol->name) == without_parameters(use.symbol->name)) {
            return fmt::format(
                "{} defines {}: declare it alike in both, with the same parameters and the same extern \"C\"",
                code.name(), excerpt(each.symbol->name));
        }
    }
    if (!nearest.empty()) return fmt::format("did you mean {}?", nearest.front());
    for (const LinkUnit& unit : units) {
        const auto exports = [&](const Definition& each) { return each.unit == &unit && is_exported(each); };
        if (&unit == use.unit || std::ranges::any_of(definitions, exports)) continue;
        return fmt::format("{} exports nothing, as happens to code that is not relocatable: {}", unit.code.name(),
                           hint_to_relocate(unit.code.data().producer));
    }
    return "link it with the file that defines that, built with -rdc=true: give both to a Linker, or to cuload check "
           "or build";
}

[[noreturn]] void refuse_undefined(const std::vector<Reference>& uses, std::span<const LinkUnit> units,
                                   const std::vector<Definition>& definitions) {
    constexpr std::size_t most_listed = 10;
    std::vector<std::string_view> names;
    for (const Definition& each : definitions) {
        if (each.unit != nullptr && is_exported(each) && !each.is_kernel) names.emplace_back(each.symbol->name);
    }
    std::vector<std::string> lines;
    std::string hint;
    for (const Reference& use : std::span{uses}.first(std::min(uses.size(), most_listed))) {
        const std::vector<std::string> nearest = nearest_names(use.symbol->name, names);
        lines.push_back(fmt::format("{} needs {}, which nothing defines{}", use.unit->code.name(),
                                    excerpt(use.symbol->name),
                                    nearest.empty() ? "" : "; the nearest: " + join(nearest, ", ")));
        if (hint.empty()) hint = hint_for(use, units, definitions, nearest);
    }
    if (uses.size() > most_listed) lines.push_back(fmt::format("and {} more", uses.size() - most_listed));
    fail(Cause::undefined_symbol, join(lines, "\n"), hint);
}

}  // namespace

bool needs_device_runtime(std::span<const LinkUnit> units) {
    return std::ranges::any_of(unresolved_in(units, definitions_in(units, {})),
                               [](const Reference& use) { return is_device_runtime(use.symbol->symbol); });
}

std::vector<std::string> check_link_symbols(std::span<const LinkUnit> units, const Symbols& provided) {
    const std::vector<Definition> definitions = definitions_in(units, provided);
    refuse_duplicates(definitions);
    refuse_disagreements(units);
    const bool all_listed = std::ranges::all_of(units, [](const LinkUnit& unit) { return unit.listing.has_value(); });
    std::vector<Reference> uses = all_listed ? unresolved_in(units, definitions) : std::vector<Reference>{};
    std::vector<std::string> warnings;
    // Without a kernel, the functions are there for some later link, and any of them may be the one that it wants.
    if (!uses.empty() && std::ranges::any_of(definitions, [](const Definition& each) {
            return each.unit != nullptr && each.is_kernel;
        })) {
        const std::unordered_set<std::string_view> reached = reached_in(units);
        std::erase_if(uses, [&](const Reference& use) {
            if (reached.contains(use.symbol->symbol)) return false;
            warnings.push_back(fmt::format("nothing defines {}, but only code in {} that no kernel reaches needs it",
                                           excerpt(use.symbol->name), use.unit->code.name()));
            return true;
        });
    }
    if (!uses.empty()) refuse_undefined(uses, units, definitions);
    if (const auto finished = std::ranges::find_if(units, is_finished); finished != units.end()) {
        fail(Cause::not_relocatable,
             fmt::format("{} is a finished cubin, not relocatable code, so a linker would drop all of it",
                         finished->code.name()),
             hint_to_relocate(finished->code.data().producer) + ", or load it by itself");
    }
    return warnings;
}

Error cubin_too_new(std::string_view name, Version built_by, Version linker, const Target& target) {
    const bool driver_is_older = target.driver && *target.driver < built_by;
    return {
        driver_is_older ? Cause::driver_too_old : Cause::no_toolkit,
        fmt::format("{} is relocatable code from CUDA {}, too new for the linker of CUDA {}", name, built_by.str(),
                    linker.str()),
        {.hint = fmt::format("{}point CULOAD_TOOLKIT at CUDA {} or later, or rebuild it with CUDA {} or with PTX in it",
                             driver_is_older ? fmt::format("upgrade to {}, ", describe_driver(built_by)) : "",
                             built_by.str(), linker.str())}};
}

Error explain_link_failure(std::string_view name, const std::string& log, int result) {
    std::string complaint = in_plain_terms(first_complaint(log).text);
    Cause cause = Cause::link_failed;
    std::string hint = "build every input with the same toolkit, architecture and declarations";
    if (contains(log, "_optix_")) {
        cause = Cause::undefined_symbol;
        hint = optix_hint;
    } else if (contains(log, "Undefined reference") || contains(log, "Unresolved extern")) {
        cause = Cause::undefined_symbol;
        hint = "add the input that defines it, built with -rdc=true";
    } else if (contains(log, "multiply defined") || contains(log, "Multiple definition")) {
        cause = Cause::duplicate_symbol;
        hint = "remove one definition or input, or make the definition static or inline";
    } else if (contains(log, "newer version") || contains(log, "newer than toolkit")) {
        cause = Cause::no_toolkit;
        complaint = "it was made by a later CUDA release than the linker's";
        hint =
            "the linker must be at least as new as the compiler that made the input; point CULOAD_TOOLKIT at one that "
            "is";
    } else if (is_limit(complaint)) {
        cause = Cause::resource_limit;
        hint = hint_for_limit(complaint);
    }
    return {
        cause,
        fmt::format("{}: linking failed: {}{}", name, complaint, result == 0 ? "" : " [" + result_name(result) + "]"),
        {.hint = hint, .log = log, .result = result}};
}

}  // namespace cuload::detail
