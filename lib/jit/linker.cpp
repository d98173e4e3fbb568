#include <cuload/build.hpp>
#include <cuload/linker.hpp>

#include "image/read.hpp"
#include "jit/link.hpp"
#include "jit/prepare.hpp"
#include "jit/targets.hpp"
#include "support/error.hpp"

namespace cuload {

using namespace detail;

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
    validate(options.jit);
    const LoadOptions load{
        .jit = options.jit, .compile = options.compile, .strict = options.strict, .limits = options.limits};
    const Job job{Goal::build, options.arch ? Target{*options.arch} : local_target(), load, options.lto,
                  options.options};

    std::vector<Image> inputs = images_;
    for (const Path& source : sources_) inputs.push_back(compile_input(source, job, false));
    return detail::link(inputs, job);
}

}  // namespace cuload
