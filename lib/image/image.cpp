#include <algorithm>
#include <cuload/embedded.hpp>
#include <cuload/image.hpp>

#include "image/formats/fatbin.hpp"
#include "image/formats/image_file.hpp"
#include "image/formats/ptx.hpp"
#include "image/formats/read.hpp"
#include "image/symbols/lookup.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace cuload {

using namespace detail;

namespace {

Blob copy_within(Bytes bytes, std::string_view name, const Limits& limits) {
    enforce_limit(bytes.size(), limits.file_bytes, name, "the size in bytes", "file_bytes");
    return Blob::copy_of(bytes);
}

}  // namespace

Image::Image(Handle<const ImageData> data) noexcept : data_{std::move(data)} {}

Image Image::from_file(const Path& path, const ReadOptions& options) {
    return read_image(read_image_file(path.str(), options.limits), path.str(), options);
}

Image Image::from_bytes(Bytes bytes, std::string_view name, const ReadOptions& options) {
    return read_image(copy_within(bytes, name, options.limits), name, options);
}

std::vector<Image> Image::all_from_file(const Path& path, const Limits& limits) {
    return read_images(read_image_file(path.str(), limits), path.str(), limits);
}

std::vector<Image> Image::all_from_bytes(Bytes bytes, std::string_view name, const Limits& limits) {
    return read_images(copy_within(bytes, name, limits), name, limits);
}

EmbeddedImage::operator Image() const {
    const Blob bytes = Blob::unowned(to_bytes({data, size}));
    if (key == nullptr) return read_image(bytes, name, {});
    Image image = make_image(ptx::read_clean(bytes, printable_line(name), {}));
    image.data().know(hash(to_bytes(key)));
    return image;
}

const ImageData& Image::data() const noexcept { return *data_; }
const std::string& Image::name() const& noexcept { return data_->name; }
Format Image::format() const noexcept { return data_->format; }
Bytes Image::bytes() const& noexcept { return data_->blob.bytes(); }
const std::vector<Entry>& Image::entries() const& noexcept { return data_->entries; }
const Symbols& Image::symbols() const& { return data_->symbols(); }
const std::string& Image::log() const& noexcept { return data_->record.log; }
const std::vector<std::string>& Image::warnings() const& noexcept { return data_->record.warnings; }
const std::vector<std::string>& Image::headers() const& noexcept { return data_->record.headers; }
bool Image::from_cache() const noexcept { return data_->record.from_cache; }

std::vector<std::string> Image::compiled_by() const {
    std::vector<std::string> tools;
    for (const StepTaken& step : data_->record.route) {
        if (!step.tool.empty() && std::ranges::count(tools, step.tool) == 0) tools.push_back(step.tool);
    }
    return tools;
}

Image Image::extract(std::size_t entry) const {
    if (entry >= entries().size()) {
        fail(Cause::out_of_range, fmt::format("{} has no entry {}: it has {}", name(), entry, entries().size()),
             "entries count from 0");
    }
    return format() == Format::fatbin ? make_image(extract_entry(*data_, entry)) : *this;
}

const KernelInfo& Image::kernel(std::string_view name) const& {
    const Lookup lookup{*this};
    if (const KernelInfo* const found = lookup.find_kernel(name)) return *found;
    lookup.fail_to_find(name, Sought::kernel);
}

const Variable& Image::variable(std::string_view name) const& {
    const Lookup lookup{*this};
    if (const Variable* const found = lookup.find_variable(name)) return *found;
    lookup.fail_to_find(name, Sought::variable);
}

}  // namespace cuload
