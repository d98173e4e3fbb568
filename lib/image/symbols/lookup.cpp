#include "image/symbols/lookup.hpp"

#include <algorithm>

#include "image/formats/fatbin.hpp"
#include "names/name_index.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

constexpr std::size_t most_listed = 12;

std::string_view noun(Sought sought) {
    constexpr std::string_view nouns[] = {"kernel", "variable", "symbol"};
    return nouns[static_cast<std::size_t>(sought)];
}

/// " (built for sm_90)", since `__CUDA_ARCH__` may be why a symbol is missing.
std::string built_for(const ImageData& image) {
    std::vector<std::string> archs;
    for (std::size_t i = 0; i < image.entries.size(); ++i) {
        Arch arch = image.entries[i].arch;
        if (image.entries[i].kind == Format::cubin) {
            const int sm = image.format == Format::cubin ? image.written_for : extract_entry(image, i).written_for;
            // A load assembles for sm_90a whatever the PTX says, so only the number is known.
            if (sm != 0) arch = Arch{sm};
        }
        if (arch.sm() != 0 && std::ranges::count(archs, arch.str()) == 0) archs.push_back(arch.str());
    }
    return archs.empty() ? "" : fmt::format(" (it was built for {})", join(archs, ", "));
}

std::string listing(std::span<const Symbol* const> symbols) {
    std::string text = listed(symbols, most_listed, [](const Symbol* symbol) {
        const std::string name = excerpt(symbol->file.empty() ? symbol->name : symbol->file + ':' + symbol->name);
        return symbol->symbol == symbol->name ? name : fmt::format("{}  [{}]", name, excerpt(symbol->symbol));
    });
    if (symbols.size() > most_listed) text += fmt::format("\n  and {} more", symbols.size() - most_listed);
    return text;
}

}  // namespace

const Symbol* Lookup::find(std::string_view name, Sought sought) const {
    const std::vector<const Symbol*> found = index_.matches(name, sought);
    if (found.size() > 1) {
        const bool twins = found.front()->name == found.back()->name;
        fail(Cause::ambiguous,
             fmt::format("{}: '{}' could be any of {}:{}", image_.name, excerpt(name),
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

std::vector<const Symbol*> Lookup::users_own(Sought sought) const {
    std::vector<const Symbol*> own;
    std::ranges::copy_if(index_.all(sought), std::back_inserter(own),
                         [&](const Symbol* each) { return !index_.is_internal(*each); });
    return own;
}

std::vector<std::string> Lookup::nearest(std::string_view name, Sought sought) const {
    return nearest_names(name, names_of(users_own(sought)));
}

void Lookup::fail_to_find(std::string_view name, Sought sought) const {
    std::string message = fmt::format("{} has no {} called '{}'", image_.name, noun(sought), excerpt(name));

    if (sought != Sought::any && !index_.matches(name, Sought::any).empty()) {
        const Sought other = sought == Sought::kernel ? Sought::variable : Sought::kernel;
        if (index_.matches(name, other).empty()) {
            fail(Cause::not_found, message + "; that is a __device__ function",
                 "only a __global__ function can be launched");
        }
        fail(Cause::not_found, fmt::format("{}; that is a {}", message, noun(other)),
             other == Sought::kernel ? "look it up with kernel<>()" : "look it up with global<>()");
    }

    message += built_for(image_);
    // Which of them is meant cannot be told from the image, and a guess would run another kernel.
    if (const std::vector<const Symbol*> namesakes = index_.matches(bare_name(name), sought);
        !namesakes.empty() && name.find_first_of("<(") != std::string_view::npos) {
        fail(Cause::not_found, fmt::format("{}; of that name it has:{}", message, listing(namesakes)),
             "spell one as it is listed, since an image knows no typedef, enumerator or expression; or instantiate the "
             "one that is missing");
    }
    if (const std::vector<std::string> near = nearest(name, sought); !near.empty()) {
        fail(Cause::not_found, fmt::format("{}; the nearest: {}", message, join(near, ", ")),
             fmt::format("did you mean '{}'?", near.front()));
    }
    const std::vector<const Symbol*> all = users_own(sought);
    message += all.empty() ? fmt::format("; it has no {}s at all", noun(sought)) : "; it has:" + listing(all);
    fail(Cause::not_found, message,
         "#if __CUDA_ARCH__ may have left it out; a template is there only if it was instantiated; constexpr, "
         "__shared__ and host variables never are, "
         "nor kernels that LoadOptions::kernels left out");
}

}  // namespace cuload::detail
