#include "jit/inputs.hpp"

#include <algorithm>
#include <cuload/build.hpp>
#include <utility>

#include "cache/outlines.hpp"
#include "image/formats/image_file.hpp"
#include "image/formats/read.hpp"
#include "image/select.hpp"
#include "jit/source/compile.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace cuload {
namespace detail {
namespace {

void note_for_watcher(const Path& file, const Task& task) {
    if (task.dependencies == nullptr) return;
    // One that is too large is about to be refused, and must be watched all the same.
    const Stamp stamp = Stamp::of(file.str());
    const bool fits = std::cmp_less_equal(stamp.size, task.options.limits.file_bytes);
    task.dependencies->add({{fits ? Dependency::of(file.str(), SIZE_MAX) : Dependency{file.str(), {}, stamp}}});
}

std::vector<Image> images_in(const Path& file, bool alone, const Task& task) {
    const LoadOptions& options = task.options;
    if (alone && remembers_outlines(task) && !options.image && file.str().ends_with(".ptx")) {
        if (std::optional<Image> known = find_outlined(file.str(), options.limits, task.threads))
            return {*std::move(known)};
    }
    const Blob contents = read_image_file(file.str(), options.limits);
    std::vector<std::string> names = options.kernels;
    names.insert(names.end(), task.required.begin(), task.required.end());
    if (alone) return read_program(contents, file.str(), {options.image, options.limits}, names, task.target.arch);
    return significant_images(read_images(contents, file.str(), options.limits));
}

}  // namespace

bool remembers_outlines(const Task& task) noexcept {
    // What a plugin builds in the background has just been edited.
    return task.options.on_demand && task.options.jit.cache && !task.background;
}

std::vector<Input> read_inputs(const Given& given, const Task& task) {
    const std::vector<Path>& files = given.files;
    if (files.empty() && given.images.empty() && given.sources.empty())
        fail(Cause::invalid_argument, "no file was given", "name at least one");
    for (const Path& file : files) note_for_watcher(file, task);
    std::vector<std::vector<Input>> found(files.size());
    parallel_for(files.size(), task.threads, [&](std::size_t i) {
        const std::string& name = files[i].str();
        if (is_source_file(name))
            return found[i].push_back({.source = {{name, read_file(name, task.options.limits.file_bytes)}}});
        for (const Image& image : images_in(name, files.size() == 1 && !task.always_link, task))
            found[i].push_back({image});
    });
    std::vector<Input> inputs;
    inputs.reserve(given.images.size() + files.size());
    for (const Image& image : given.images) inputs.push_back({image});
    for (const auto& source : given.sources) inputs.push_back({.source = source});
    for (const std::vector<Input>& each : found) inputs.insert(inputs.end(), each.begin(), each.end());
    if (inputs.size() != 1 || !inputs.front().image) return inputs;
    std::vector<Input> parts;
    for (const Image& part : inputs_to_relink(*inputs.front().image, task.target.arch)) parts.push_back({part});
    return parts.empty() ? inputs : parts;
}

std::vector<Input> compile_sources(std::vector<Input> inputs, const Task& task) {
    const bool alone = inputs.size() == 1 && !task.always_link;
    parallel_for(inputs.size(), task.threads, [&](std::size_t i) {
        const auto& source = inputs[i].source;
        if (!source) return;
        CompiledSource compiled = compile_source(source->second.text(), source->first, task, alone);
        inputs[i].image = std::move(compiled.code);
        inputs[i].task = std::move(compiled.task);
        inputs[i].optimiser = std::move(compiled.optimiser);
    });
    return inputs;
}

}  // namespace detail

bool is_source_file(const Path& path) {
    constexpr std::string_view endings[] = {".cu", ".cuh", ".cpp", ".cc", ".cxx", ".CU"};
    if (std::ranges::none_of(endings, [&](std::string_view ending) { return path.str().ends_with(ending); }))
        return false;
    constexpr std::size_t enough = std::size_t{64} << 10;
    const std::optional<detail::Blob> start = detail::read_start(path.str(), enough);
    return !start || !detail::starts_like_image(*start);
}

}  // namespace cuload
