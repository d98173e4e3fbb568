#include "image/lookup.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t most_listed = 12;

std::string_view noun(Role role) {
    constexpr std::string_view nouns[] = {"kernel", "variable", "symbol"};
    return nouns[static_cast<std::size_t>(role)];
}

std::vector<std::string_view> names_of(const std::vector<const Symbol*>& symbols) {
    std::vector<std::string_view> names(symbols.size());
    std::ranges::transform(symbols, names.begin(), [](const Symbol* symbol) { return std::string_view{symbol->name}; });
    return names;
}

std::string listing(const std::vector<const Symbol*>& symbols) {
    std::string text;
    for (const Symbol* symbol : std::span{symbols}.first(std::min(symbols.size(), most_listed))) {
        text += "\n  " + excerpt(symbol->name);
        if (symbol->symbol != symbol->name) text += fmt::format("  [{}]", excerpt(symbol->symbol));
    }
    if (symbols.size() > most_listed) text += fmt::format("\n  and {} more", symbols.size() - most_listed);
    return text;
}

}  // namespace

std::vector<const Symbol*> Lookup::candidates(Role role) const {
    std::vector<const Symbol*> all;
    const auto add = [&](const auto& symbols) {
        for (const Symbol& symbol : symbols) all.push_back(&symbol);
    };
    if (role != Role::variable) add(symbols_.kernels);
    if (role != Role::kernel) add(symbols_.variables);
    if (role == Role::any) add(symbols_.functions);
    return all;
}

std::vector<const Symbol*> Lookup::matches(std::string_view name, Role role) const {
    for (const auto& [expression, symbol] : record_.aliases) {
        if (same_expression(expression, name)) name = symbol;
    }
    const std::vector<const Symbol*> all = candidates(role);
    std::vector<const Symbol*> found;
    std::ranges::copy_if(all, std::back_inserter(found), [&](const Symbol* symbol) { return symbol->symbol == name; });
    if (!found.empty()) return found;
    for (const std::size_t index : match_names(name, names_of(all))) found.push_back(all[index]);
    return found;
}

const Symbol* Lookup::find(std::string_view name, Role role) const {
    const std::vector<const Symbol*> found = matches(name, role);
    if (found.size() > 1) {
        fail(Cause::ambiguous,
             fmt::format("{}: '{}' could be any of {}:{}", image_name_, excerpt(name),
                         counted(found.size(), noun(role)), listing(found)),
             "write the name in full, with its namespace, template arguments or parameters, or use the mangled one");
    }
    return found.empty() ? nullptr : found.front();
}

const KernelInfo* Lookup::find_kernel(std::string_view name) const {
    return static_cast<const KernelInfo*>(find(name, Role::kernel));
}

const Variable* Lookup::find_variable(std::string_view name) const {
    return static_cast<const Variable*>(find(name, Role::variable));
}

void Lookup::fail_to_find(std::string_view name, Role role) const {
    std::string message = fmt::format("{} has no {} called '{}'", image_name_, noun(role), excerpt(name));

    if (role != Role::any && !matches(name, Role::any).empty()) {
        const Role other = role == Role::kernel ? Role::variable : Role::kernel;
        if (matches(name, other).empty()) {
            fail(Cause::not_found, message + "; that is a __device__ function",
                 "only a __global__ function can be launched");
        }
        fail(Cause::not_found, fmt::format("{}; that is a {}", message, noun(other)),
             other == Role::kernel ? "look it up with kernel<>()" : "look it up with global<>()");
    }

    const std::vector<const Symbol*> all = candidates(role);
    if (const std::vector<std::string> nearest = nearest_names(name, names_of(all)); !nearest.empty()) {
        fail(Cause::not_found, fmt::format("{}; the nearest: {}", message, join(nearest, ", ")),
             fmt::format("did you mean '{}'?", nearest.front()));
    }
    message += all.empty() ? fmt::format("; it has no {}s at all", noun(role)) : "; it has:" + listing(all);
    fail(Cause::not_found, message,
         "a template is there only if it was instantiated; constexpr, __shared__ and host variables never are, "
         "nor kernels that LoadOptions::kernels left out");
}

}  // namespace cuload::detail
