#include <algorithm>
#include <cuload/build.hpp>
#include <utility>

#include "image/formats/impostors.hpp"
#include "image/formats/read.hpp"
#include "source/compile.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/threads/parallel.hpp"

namespace cuload {
namespace detail {
namespace {

Dependency dependency_on(const Path& file, const Limits& limits) {
    // One that is too large is about to be refused, and must be watched all the same.
    const Stamp stamp = Stamp::of(file.str());
    const bool fits = std::cmp_less_equal(stamp.size, limits.file_bytes);
    return fits ? Dependency::of(file.str(), SIZE_MAX) : Dependency{file.str(), {}, stamp};
}

}  // namespace

std::vector<Input> inputs_from(std::span<const Path> files, const Task& task, const Reloading& reloading) {
    if (files.empty()) fail(Cause::invalid_argument, "no file was given", "name at least one");
    const Limits& limits = task.options.limits;
    const bool alone = files.size() == 1 && !task.always_link;
    if (reloading.dependencies != nullptr) {
        for (const Path& file : files) reloading.dependencies->add({{dependency_on(file, limits)}});
    } else if (std::optional<Input> result = alone ? find_result(files.front(), task) : std::nullopt) {
        return {*std::move(result)};
    }

    std::vector<std::vector<Input>> found(files.size());
    parallel_for(files.size(), task.threads, [&](std::size_t i) {
        const std::string& name = files[i].str();
        if (is_source_file(name)) {
            const Blob text = read_file(name, limits.file_bytes);
            found[i].push_back(compile_source({name, text.text(), Origin::file, !alone}, task, reloading));
            if (!contains(text.text(), "__global__") && is_hollow(found[i].back().image))
                refuse_spelled_image(text.text(), name);
        } else {
            found[i] = inputs_in(name, alone, task);
        }
    });
    std::vector<Input> inputs;
    for (std::vector<Input>& each : found) std::ranges::move(each, std::back_inserter(inputs));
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
