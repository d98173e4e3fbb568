#include <algorithm>
#include <cuload/build.hpp>
#include <cuload/linker.hpp>

#include "image/formats/fatbin.hpp"
#include "image/formats/read.hpp"
#include "jit/machine.hpp"
#include "jit/prepare.hpp"
#include "source/compile.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

namespace {

Target build_target(std::optional<Arch> arch) { return arch ? Target{*arch} : local_target(); }

Task build_task(std::optional<Arch> arch, const LoadOptions& options) {
    return {Goal::build, build_target(arch), options, options.compile.output == Format::lto};
}

Image code_of(std::vector<Input> inputs, const Task& task) {
    return std::get<Loadable>(Preparation{std::move(inputs), task}.first()).code;
}

}  // namespace

Image build(const std::vector<Path>& files, std::optional<Arch> arch, const LoadOptions& options) {
    const Task task = build_task(arch, options);
    return code_of(inputs_from(files, task), task);
}

Image build(const Image& image, std::optional<Arch> arch, const LoadOptions& options) {
    return code_of({{image}}, build_task(arch, options));
}

Image build_portable(const Path& source, std::optional<Arch> arch, const LoadOptions& options) {
    if (!is_source_file(source) || options.compile.output == Format::cubin) {
        fail(Cause::invalid_argument, "PTX and LTO-IR can be made only from one source file",
             "give a .cu file and set CompileOptions::output, or build a cubin");
    }
    const Task task{Goal::compile, build_target(arch), options};
    const Blob text = read_file(source.str(), options.limits.file_bytes);
    return with_idle_options(compile_source({source.str(), text.text(), Origin::file}, task));
}

Image bundle(const std::vector<Image>& images) {
    if (images.empty()) fail(Cause::invalid_argument, "there is nothing to bundle", "give at least one image");
    ImageContent fatbin = read_fatbin(write_fatbin(images), images.front().name(), images.front().data().limits);
    fatbin.producer = images.front().data().producer;
    fatbin.record.from_cache = std::ranges::all_of(images, &Image::from_cache);
    for (const Image& image : images) fatbin.record.inherit(image.data().record);
    return make_image(std::move(fatbin));
}

Linker::Linker(LinkOptions options) : options_{std::move(options)} {}

Linker& Linker::add(const Image& image) {
    images_.push_back(image);
    return *this;
}

Linker& Linker::add(const Path& path) {
    if (is_source_file(path)) {
        sources_.push_back(path);
    } else {
        for (const Image& image : significant_images(Image::all_from_file(path, options_.limits))) add(image);
    }
    return *this;
}

Image Linker::link() const { return link(options_); }

Image Linker::link(const LinkOptions& options) const {
    if (images_.empty() && sources_.empty())
        fail(Cause::invalid_argument, "there is nothing to link", "call add() first");
    const LoadOptions load{
        .jit = options.jit, .compile = options.compile, .strict = options.strict, .limits = options.limits};
    const Task task{Goal::build, build_target(options.arch), load, options.lto, true, options.options};
    std::vector<Input> inputs = inputs_of(images_);
    if (!sources_.empty()) std::ranges::move(inputs_from(sources_, task), std::back_inserter(inputs));
    return code_of(std::move(inputs), task);
}

}  // namespace cuload
