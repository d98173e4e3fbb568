#include "image/symbols/search.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "image/formats/cubin.hpp"
#include "image/formats/fatbin.hpp"
#include "image/symbols/lookup.hpp"
#include "names/demangle.hpp"
#include "names/name_index.hpp"
#include "platform/memory.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"
#include "target/compatibility.hpp"

namespace cuload {
namespace detail {
namespace {

bool is_readable(const Entry& entry) { return entry.kind == Format::ptx || entry.kind == Format::cubin; }

/// The identifier that any symbol of this name must have in it, however it is mangled.
std::string key_of(std::string_view name) {
    const std::string bare = bare_name(name.substr(find_lone_colon(name) + 1));
    return bare.substr(bare.rfind(':') + 1);
}

/// Only symbols that have the key are worth demangling.
std::vector<Symbol> matches_in(const Image& code, std::string_view name, std::string_view key) {
    const std::string_view names = code.format() == Format::cubin ? symbol_names(code.data()) : code.data().blob.text();
    if (find_bytes(names, key) == std::string_view::npos) return {};
    std::vector<Symbol> found;
    for (const Symbol* const symbol : code.data().index().matches(name, Sought::any)) found.push_back(*symbol);
    return found;
}

/// The entry that is quickest to read among those that run on the GPU, or among all.
std::optional<std::size_t> sample_of(const Image& image, std::optional<Arch> gpu) {
    std::optional<std::size_t> best;
    const auto cost = [&](std::size_t i) {
        const Entry& entry = image.entries()[i];
        return std::pair{gpu && !runs_on(entry.kind, entry.arch, *gpu), entry.size};
    };
    for (std::size_t i = 0; i < image.entries().size(); ++i) {
        if (is_readable(image.entries()[i]) && (!best || cost(i) < cost(*best))) best = i;
    }
    return best;
}

[[noreturn]] void refuse_missing(const std::vector<Image>& images, std::string_view name, std::optional<Arch> gpu) {
    std::vector<Symbols> each(images.size());
    for_each_image(images.size(), {}, [&](std::size_t i) {
        if (const auto sample = sample_of(images[i], gpu)) each[i] = images[i].extract(*sample).symbols();
    });
    Symbols all;
    for (Symbols& more : each) {
        std::ranges::move(more.kernels, std::back_inserter(all.kernels));
        std::ranges::move(more.variables, std::back_inserter(all.variables));
    }
    Lookup{image_with(images.front().name(), std::move(all))}.fail_to_find(name, Sought::any);
}

[[noreturn]] void refuse_ambiguous(const Image& file, std::string_view name,
                                   const std::map<std::string, std::size_t>& meanings) {
    const auto line = [](const auto& each) { return fmt::format("image {}: {}", each.second, excerpt(each.first)); };
    const std::string message = fmt::format("{}: '{}' could be any of {}:{}", file.name(), excerpt(name),
                                            counted(meanings.size(), "symbol"), listed(meanings, 12, line));
    fail(Cause::ambiguous, message, "write the name in full, or choose the image with the image option (--image N)");
}

}  // namespace

void for_each_image(std::size_t count, const ProgressCallback& progress, const std::function<void(std::size_t)>& job) {
    std::mutex mutex;
    std::size_t done = 0;
    parallel_for(count, extracting_threads(), [&](std::size_t i) {
        job(i);
        const std::lock_guard lock{mutex};
        if (progress) progress(++done, count);
    });
}

std::size_t image_named_by(const std::vector<Image>& images, std::span<const std::string> names,
                           std::optional<Arch> gpu, const ProgressCallback& progress) {
    struct Holder {
        bool runs = false;
        /// For each name.
        std::vector<std::vector<Symbol>> found;
    };
    std::vector<Holder> holders(images.size(), {false, std::vector<std::vector<Symbol>>(names.size())});
    for_each_image(images.size(), progress, [&](std::size_t i) {
        const std::optional<std::size_t> sample =
            images[i].data().already_linked ? std::nullopt : sample_of(images[i], gpu);
        if (!sample) return;
        const Image code = images[i].extract(*sample);
        holders[i].runs = !gpu || runs_on(code.format(), code.entries().front().arch, *gpu);
        for (std::size_t n = 0; n < names.size(); ++n)
            holders[i].found[n] = matches_in(code, names[n], key_of(names[n]));
    });

    for (std::size_t n = 0; n < names.size(); ++n) {
        if (std::ranges::all_of(holders, [&](const Holder& each) { return each.found[n].empty(); }))
            refuse_missing(images, names[n], gpu);
    }
    const auto has_all = [](const Holder& each) {
        return std::ranges::none_of(each.found, &std::vector<Symbol>::empty);
    };
    const bool any_runs = std::ranges::any_of(holders, [&](const Holder& each) { return has_all(each) && each.runs; });
    const auto is_exact = [&](const Symbol& symbol) { return without_parameters(symbol.name) == names.front(); };
    const bool any_exact = std::ranges::any_of(
        holders, [&](const Holder& each) { return std::ranges::any_of(each.found.front(), is_exact); });
    std::map<std::string, std::size_t> meanings;
    for (std::size_t i = 0; i < holders.size(); ++i) {
        if (!has_all(holders[i]) || holders[i].runs != any_runs) continue;
        for (const Symbol& symbol : holders[i].found.front()) {
            if (any_exact && !is_exact(symbol)) continue;
            // Statics of one name are as different as any two symbols, and so may kernels be that are not templates.
            const bool is_copy = symbol.file.empty() && contains(symbol.name, "<");
            meanings.emplace(is_copy ? symbol.name : fmt::format("{} [{}]", symbol.name, i), i);
        }
    }
    if (meanings.empty()) {
        fail(Cause::not_found,
             fmt::format("no one image of {} has all of {}", images.front().name(),
                         join({names.begin(), names.end()}, ", ")),
             "load or check them one at a time");
    }
    const std::size_t first = meanings.begin()->second;
    if (std::ranges::any_of(meanings, [&](const auto& each) { return each.second != first; }))
        refuse_ambiguous(images.front(), names.front(), meanings);
    return first;
}

}  // namespace detail

using namespace detail;

std::vector<ArchSummary> summarise(const std::vector<Image>& images) {
    std::map<std::tuple<Format, int, Arch::Variant>, ArchSummary> sorted;
    for (const Image& image : images) {
        for (const Entry& entry : image.entries()) {
            ArchSummary& summary = sorted[{entry.kind, entry.arch.sm(), entry.arch.variant()}];
            summary = {entry.kind, entry.arch, summary.entries + 1, summary.bytes + entry.size};
        }
    }
    std::vector<ArchSummary> all;
    all.reserve(sorted.size());
    for (const auto& [key, summary] : sorted) all.push_back(summary);
    return all;
}

std::vector<Sighting> find_in(const std::vector<Image>& images, std::string_view name,
                              const ProgressCallback& progress) {
    const std::string key = key_of(name);
    std::vector<std::map<std::string, Sighting>> found(images.size());
    for_each_image(images.size(), progress, [&](std::size_t i) {
        for (std::size_t entry = 0; entry < images[i].entries().size(); ++entry) {
            if (!is_readable(images[i].entries()[entry])) continue;
            for (const Symbol& symbol : matches_in(images[i].extract(entry), name, key))
                found[i].try_emplace(symbol.symbol, Sighting{symbol, i}).first->second.entries.push_back(entry);
        }
    });
    std::vector<Sighting> all;
    for (auto& in_image : found) {
        for (auto& [symbol, sighting] : in_image) all.push_back(std::move(sighting));
    }
    return all;
}

}  // namespace cuload
