#include "image/lookup.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t most_listed = 12;

std::string_view noun(Sought sought) {
    constexpr std::string_view nouns[] = {"kernel", "variable", "symbol"};
    return nouns[static_cast<std::size_t>(sought)];
}

std::vector<std::string_view> names_of(std::span<const Symbol* const> symbols) {
    std::vector<std::string_view> names(symbols.size());
    std::ranges::transform(symbols, names.begin(), [](const Symbol* symbol) { return std::string_view{symbol->name}; });
    return names;
}

std::string listing(std::span<const Symbol* const> symbols) {
    std::string text;
    for (const Symbol* symbol : symbols.first(std::min(symbols.size(), most_listed))) {
        text += "\n  " + excerpt(symbol->file.empty() ? symbol->name : symbol->file + ':' + symbol->name);
        if (symbol->symbol != symbol->name) text += fmt::format("  [{}]", excerpt(symbol->symbol));
    }
    if (symbols.size() > most_listed) text += fmt::format("\n  and {} more", symbols.size() - most_listed);
    return text;
}

}  // namespace

const Symbol* Lookup::find(std::string_view name, Sought sought) const {
    const std::vector<const Symbol*> found = index_.matches(name, sought);
    if (found.size() > 1) {
        const bool twins = found.front()->name == found.back()->name;
        fail(Cause::ambiguous,
             fmt::format("{}: '{}' could be any of {}:{}", image_name_, excerpt(name),
                         counted(found.size(), noun(sought)), listing(found)),
             twins
                 ? "each file has its own copy of a static: write FILE:NAME or the symbol, or drop static to share one"
                 : "write the name in full, with its namespace, template arguments or parameters, or use the mangled "
                   "one");
    }
    return found.empty() ? nullptr : found.front();
}

const KernelInfo* Lookup::find_kernel(std::string_view name) const {
    return static_cast<const KernelInfo*>(find(name, Sought::kernel));
}

const Variable* Lookup::find_variable(std::string_view name) const {
    return static_cast<const Variable*>(find(name, Sought::variable));
}

void Lookup::fail_to_find(std::string_view name, Sought sought) const {
    std::string message = fmt::format("{} has no {} called '{}'", image_name_, noun(sought), excerpt(name));

    if (sought != Sought::any && !index_.matches(name, Sought::any).empty()) {
        const Sought other = sought == Sought::kernel ? Sought::variable : Sought::kernel;
        if (index_.matches(name, other).empty()) {
            fail(Cause::not_found, message + "; that is a __device__ function",
                 "only a __global__ function can be launched");
        }
        fail(Cause::not_found, fmt::format("{}; that is a {}", message, noun(other)),
             other == Sought::kernel ? "look it up with kernel<>()" : "look it up with global<>()");
    }

    const std::span<const Symbol* const> all = index_.all(sought);
    if (const std::vector<std::string> nearest = nearest_names(name, names_of(all)); !nearest.empty()) {
        fail(Cause::not_found, fmt::format("{}; the nearest: {}", message, join(nearest, ", ")),
             fmt::format("did you mean '{}'?", nearest.front()));
    }
    message += all.empty() ? fmt::format("; it has no {}s at all", noun(sought)) : "; it has:" + listing(all);
    fail(Cause::not_found, message,
         "a template is there only if it was instantiated; constexpr, __shared__ and host variables never are, "
         "nor kernels that LoadOptions::kernels left out");
}

}  // namespace cuload::detail
