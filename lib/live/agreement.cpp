#include "live/agreement.hpp"

#include "image/ptx/lexer.hpp"
#include "image/symbols/lookup.hpp"
#include "image/symbols/symbols.hpp"
#include "names/demangle.hpp"
#include "reload/carry_rules.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// Offsets do not count: the driver places the arguments, and aligns them otherwise in a cubin than PTX shows.
bool is_same_parameter(const KernelInfo& old, const KernelInfo& now, std::size_t i) {
    const auto is_real = [](Scalar each) { return each == Scalar::f16 || each == Scalar::f32 || each == Scalar::f64; };
    const Parameter& was = old.params[i];
    const Parameter& is = now.params[i];
    const bool are_typed = was.scalar != Scalar::unknown && is.scalar != Scalar::unknown;
    if (was.size != is.size || (are_typed && is_real(was.scalar) != is_real(is.scalar))) return false;
    if (old.param_layouts.empty() || now.param_layouts.empty()) return true;
    return !old.param_layouts[i] || !now.param_layouts[i] || old.param_layouts[i] == now.param_layouts[i];
}

std::string keeps_its_value(std::string_view name) {
    return fmt::format(
        "{} keeps the program's value, although its initial value has changed, and new code may have that compiled "
        "in; restart to apply it",
        name);
}

}  // namespace

void refuse_until_restart(std::string_view why) {
    fail(Cause::type_mismatch, fmt::format("{}; restart to apply this", why), "build the program again first");
}

const KernelInfo& successor_kernel(const KernelInfo& old, const Image& before, const Image& after) {
    const KernelInfo* const now = successor(old, before.kernels(), after.kernels());
    const auto is_namesake = [&](const KernelInfo& each) {
        return without_parameters(each.name) == without_parameters(old.name);
    };
    if (now == nullptr && std::ranges::none_of(after.kernels(), is_namesake))
        refuse_until_restart(fmt::format("the kernel {} is gone, and the program may launch it", excerpt(old.name)));
    if (now == nullptr || now->params.size() != old.params.size())
        refuse_until_restart(fmt::format("the parameters of {} have changed", excerpt(old.name)));
    for (std::size_t i = 0; i < old.params.size(); ++i) {
        if (!is_same_parameter(old, *now, i))
            refuse_until_restart(fmt::format("the type of parameter {} of {} has changed", i + 1, excerpt(old.name)));
    }
    return *now;
}

void expect_same_variable(const Variable& old, const Variable& now) {
    if (old.size != now.size)
        refuse_until_restart(fmt::format("{} had {}, and now has {}", old.name, counted(old.size, "byte"), now.size));
    if (old.space != now.space)
        refuse_until_restart(fmt::format("{} has moved to {} memory", old.name, to_string(now.space)));
    if (has_changed_type(old, now)) refuse_until_restart(fmt::format("the type of {} has changed", old.name));
}

bool may_be_flag(const Variable& variable) noexcept { return variable.size == 1 && variable.symbol.starts_with("_ZZ"); }

std::vector<std::string> expect_agreement(const Image& before, const Image& after) {
    if (may_keep_code_addresses(before) || may_keep_code_addresses(after))
        refuse_until_restart(
            "it has function pointers or virtual calls, and those that the program holds belong to the old code");
    for (const KernelInfo& each : before.kernels()) successor_kernel(each, before, after);
    for (const Image* const image : {&before, &after}) {
        for (const Variable& each : image->variables()) {
            const auto count_in = [&](const Image& one) {
                return std::ranges::equal_range(one.variables(), each.name, {}, &Variable::name).size();
            };
            if (!each.internal && count_in(*image) > 1 && count_in(before) != count_in(after))
                refuse_until_restart(
                    fmt::format("several variables are called {}, and which is which cannot be told", each.name));
        }
    }
    std::vector<std::string> warnings;
    for (const Variable& old : before.variables()) {
        const Variable* const now = old.internal ? nullptr : successor(old, before.variables(), after.variables());
        if (now == nullptr) continue;
        expect_same_variable(old, *now);
        if (old.initial != now->initial || old.initialised_with_address != now->initialised_with_address)
            warnings.push_back(keeps_its_value(old.name));
    }
    return warnings;
}

InitialAddresses initial_addresses(const Image& ptx) {
    const ptx::Outline& outline = ptx.data().outline();
    const auto initialiser_of = [&](std::string_view symbol) {
        return outline.statements[outline.by_name.at(symbol)].body;
    };
    InitialAddresses all;
    for (const Variable& each : outline.symbols.variables) {
        if (!each.initialised_with_address) continue;
        std::string& words = all[source_name(each.symbol)];
        for (ptx::Lexer lexer{initialiser_of(each.symbol)}; lexer.peek();) {
            // The symbols of literals and statics change with the file's contents.
            const std::string_view word = lexer.next().text;
            words += is_literal(word) ? std::string{initialiser_of(word)} : source_name(word);
        }
    }
    return all;
}

std::vector<std::string> compare_addresses(const InitialAddresses& before, const InitialAddresses& after) {
    std::vector<std::string> warnings;
    for (const auto& [name, words] : before) {
        if (after.contains(name) && after.at(name) != words) warnings.push_back(keeps_its_value(name));
    }
    return warnings;
}

std::optional<std::string> renaming_warning(const Image& before, const Image& after,
                                            std::span<const Variable* const> fresh) {
    std::vector<std::string> gone;
    for (const Variable& old : before.variables()) {
        if (!old.internal && successor(old, before.variables(), after.variables()) == nullptr) gone.push_back(old.name);
    }
    std::vector<std::string> added;
    for (const Variable* const each : fresh) added.push_back(each->name);
    if (gone.empty() || added.empty()) return std::nullopt;
    return fmt::format(
        "new code has no {}, and starts {} afresh; a variable that is renamed or moved loses its value, and what the "
        "host writes to it, until a restart",
        join(gone, ", "), join(added, ", "));
}

std::optional<std::string> toolkit_warning(const Image& fatbin, Version ours) {
    const std::vector<Entry>& entries = fatbin.entries();
    const auto cubin = std::ranges::find(entries, Format::cubin, &Entry::kind);
    if (cubin == entries.end()) return std::nullopt;
    const Version built =
        fatbin.extract(static_cast<std::size_t>(cubin - entries.begin())).data().toolkit.value_or(ours);
    if (built == ours) return std::nullopt;
    return fmt::format(
        "it was built with CUDA {}, and saves are compiled with CUDA {}; set CULOAD_TOOLKIT to the "
        "toolkit that built it",
        built.str(), ours.str());
}

}  // namespace cuload::detail
