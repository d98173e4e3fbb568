#include "image/image_data.hpp"

#include <algorithm>
#include <unordered_set>

#include "image/formats/cubin.hpp"
#include "image/formats/fatbin.hpp"
#include "image/symbols/symbols.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/threads/parallel.hpp"

namespace cuload::detail {
namespace {

bool has_readable_symbols(const Entry& entry) { return entry.kind == Format::ptx || entry.kind == Format::cubin; }

template <class T>
void add_new(std::vector<T>& all, std::vector<T>& more, std::unordered_set<std::string>& seen) {
    for (T& symbol : more) {
        if (seen.insert(symbol.symbol).second) all.push_back(std::move(symbol));
    }
}

/// PTX comes first, because it knows types.
Symbols merged_symbols(const ImageData& fatbin) {
    std::vector<std::size_t> order;
    std::size_t bytes = 0;
    for (const Format kind : {Format::ptx, Format::cubin}) {
        for (std::size_t i = 0; i < fatbin.entries.size(); ++i) {
            if (fatbin.entries[i].kind != kind) continue;
            order.push_back(i);
            bytes += fatbin.entries[i].size;
        }
    }
    // Decompressing is most of the work.
    constexpr std::size_t worth_threads = std::size_t{2} << 20;
    std::vector<Symbols> each(order.size());
    parallel_for(order.size(), bytes < worth_threads ? 1 : extracting_threads(),
                 [&](std::size_t i) { each[i] = mangled_symbols(ImageData{extract_entry(fatbin, order[i])}); });

    Symbols all;
    std::unordered_set<std::string> defined;
    std::unordered_set<std::string> undefined;
    for (Symbols& more : each) {
        add_new(all.kernels, more.kernels, defined);
        add_new(all.variables, more.variables, defined);
        add_new(all.functions, more.functions, defined);
        add_new(all.undefined, more.undefined, undefined);
    }
    return all;
}

void borrow_types(Symbols& symbols, const Image& fatbin, std::size_t entry) {
    try {
        BuildRecord notes;
        notes.note_types(fatbin.extract(entry).data().outline());
        notes.apply_types(symbols);
    } catch (const Error& error) {
        log(LogLevel::info, "types go unchecked, since the PTX beside the cubin is unreadable: {}", error.message());
    }
}

}  // namespace

Symbols mangled_symbols(const ImageData& image) {
    return image.format == Format::ptx ? image.outline().symbols : read_cubin_symbols(image);
}

const ptx::Graph& ImageData::graph() const {
    return graph_->get([&] { return ptx::Graph{blob.text(), name, limits}; });
}

const Symbols& ImageData::symbols() const {
    if (given_symbols) return *given_symbols;
    return symbols_.get([&] {
        Symbols found;
        if (format == Format::fatbin) found = merged_symbols(*this);
        if (format == Format::ptx || format == Format::cubin) found = mangled_symbols(*this);
        found.kernels.insert(found.kernels.end(), late_kernels.begin(), late_kernels.end());
        record.apply_types(found);
        if (typed_twin) borrow_types(found, typed_twin->first, typed_twin->second);
        finish_symbols(found);
        return found;
    });
}

const Digest& ImageData::digest() const {
    return digest_.get([&] {
        return ptxas_options.empty() ? hash(blob.bytes()) : chain(hash(blob.bytes()), hash(to_bytes(ptxas_options)));
    });
}

void ImageData::know(const Digest& of_content) const {
    digest_.get([&] { return of_content; });
}

void ImageData::know(ptx::Outline finished) const {
    graph_->get([&] { return ptx::Graph{std::move(finished)}; });
}

const SymbolIndex& ImageData::index() const {
    return index_.get([&] { return SymbolIndex{symbols(), record.aliases}; });
}

bool may_keep_code_addresses(const Image& image) {
    if (std::ranges::any_of(image.variables(), is_virtual_table, &Variable::name)) return true;
    if (image.format() == Format::ptx) return image.data().outline().calls_indirectly;
    const IndirectCalls calls = image.data().record.indirect_calls;
    if (calls != IndirectCalls::unknown) return calls == IndirectCalls::some;
    return !image.functions().empty() && (image.format() != Format::cubin || may_take_function_addresses(image.data()));
}

Image make_image(ImageContent content) { return Image{make<const ImageData>(std::move(content))}; }

Image image_with(std::string_view name, Symbols symbols, std::vector<std::string> warnings) {
    sort_by_name(symbols);
    return make_image(
        {.name = std::string{name}, .record = {.warnings = std::move(warnings)}, .given_symbols = std::move(symbols)});
}

ImageData::ImageData(const ImageData& other, BuildRecord new_record) : ImageContent{other}, graph_{other.graph_} {
    record = std::move(new_record);
    if (other.digest_.has_value()) know(other.digest());
}

Image with_record(const Image& image, BuildRecord record) {
    return Image{make<const ImageData>(image.data(), std::move(record))};
}

Image with_text(const Image& ptx, std::string_view text) {
    ImageContent content = static_cast<const ImageContent&>(ptx.data());
    content.blob = Blob::copy_of(text);
    content.entries.front().size = text.size();
    return make_image(std::move(content));
}

Image with_warnings(const Image& image, const std::vector<std::string>& warnings) {
    if (warnings.empty()) return image;
    BuildRecord record = image.data().record;
    record.warnings.insert(record.warnings.end(), warnings.begin(), warnings.end());
    return with_record(image, std::move(record));
}

bool is_hollow(const Image& image) {
    if (!std::ranges::all_of(image.entries(), has_readable_symbols)) return false;
    for (std::size_t i = 0; i < image.entries().size(); ++i) {
        const Symbols symbols = mangled_symbols(image.extract(i).data());
        if (!symbols.kernels.empty() || !symbols.variables.empty() || !symbols.functions.empty()) return false;
    }
    return true;
}

}  // namespace cuload::detail
