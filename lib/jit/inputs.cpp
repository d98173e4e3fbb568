#include "jit/inputs.hpp"

#include <algorithm>
#include <cuload/build.hpp>
#include <utility>

#include "image/formats/image_file.hpp"
#include "image/formats/read.hpp"
#include "jit/source/compile.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace cuload {
namespace detail {
namespace {

using Kind = InputFacts::Kind;

/// Which entry is used is not known yet, so this goes by the one on which most options have an effect.
InputFacts rough_facts(const Image& image, const Task& task) {
    const auto has = [&](Format kind) {
        return std::ranges::any_of(image.entries(), [&](const Entry& entry) {
            return entry.kind == kind && (kind != Format::cubin || runs_on(kind, entry.arch, task.target.arch));
        });
    };
    Kind kind = has(Format::lto) ? Kind::lto : Kind::unknown;
    if (kind == Kind::lto && task.prefer_lto) return {.name = image.name(), .kind = kind};
    if (has(Format::ptx)) kind = Kind::ptx;
    const bool finished = has(Format::cubin) && (!takes_imports(task) || kind != Kind::ptx);
    return {.name = image.name(),
            .kind = finished ? Kind::cubin : kind,
            .has_ptx_beside = kind == Kind::ptx,
            .chosen_by_name = image.data().chosen_by_name};
}

void note_for_watcher(const Path& file, const Task& task) {
    if (task.read == nullptr) return;
    // One that is too large is about to be refused, and must be watched all the same.
    const Stamp stamp = Stamp::of(file.str());
    const bool fits = std::cmp_less_equal(stamp.size, task.options.limits.file_bytes);
    task.read->add({{fits ? Dependency::of(file.str(), SIZE_MAX) : Dependency{file.str(), {}, stamp}}});
}

std::vector<Image> images_in(const Path& file, bool alone, const Task& task) {
    const LoadOptions& options = task.options;
    const Blob contents = read_image_file(file.str(), options.limits);
    std::vector<std::string> names = options.kernels;
    names.insert(names.end(), task.required.begin(), task.required.end());
    if (alone) return read_program(contents, file.str(), {options.image, options.limits}, names, task.target.arch);
    return significant_images(read_images(contents, file.str(), options.limits));
}

}  // namespace

Inputs Inputs::of(std::span<const Image> images, const Task& task) {
    Inputs inputs{{images.begin(), images.end()}, {}};
    for (const Image& image : images) inputs.facts.push_back(rough_facts(image, task));
    return inputs;
}

Inputs Inputs::read(const std::vector<Path>& files, const Task& task, std::span<const Image> more) {
    if (files.empty() && more.empty()) fail(Cause::invalid_argument, "no file was given", "name at least one");
    for (const Path& file : files) note_for_watcher(file, task);
    const bool alone = files.size() == 1 && !task.always_link;
    std::vector<Inputs> found(files.size());
    parallel_for(files.size(), thread_count(task.options.jit.threads), [&](std::size_t i) {
        if (!is_source_file(files[i])) {
            found[i] = of(images_in(files[i], alone, task), task);
            return;
        }
        const std::string& name = files[i].str();
        const Blob source = read_file(name, task.options.limits.file_bytes);
        found[i] = {{compile_source(source.text(), name, task, alone)}, {{.name = name, .kind = Kind::source}}};
    });
    Inputs all = of(more, task);
    for (const Inputs& each : found) {
        all.images.insert(all.images.end(), each.images.begin(), each.images.end());
        all.facts.insert(all.facts.end(), each.facts.begin(), each.facts.end());
    }
    return all;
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
