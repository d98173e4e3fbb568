#pragma once

#include "image/image_data.hpp"
#include "jit/source/compile.hpp"

namespace cuload::detail {

/// What a task is to be carried out on.
struct Given {
    std::vector<Image> images{};
    std::vector<Path> files{};
    /// The names and texts of source files that have been read already.
    std::vector<std::pair<std::string, Blob>> sources{};
};

struct Input {
    /// Of a source, only once it is compiled.
    std::optional<Image> image{};
    /// The name and the text of a source.
    std::optional<std::pair<std::string, Blob>> source{};
    /// Of a compiled source: as in `CompiledSource`.
    std::optional<Task> task{};
    std::shared_ptr<const Optimiser> optimiser{};
};

/// Whether the outline of large PTX is to come from the cache.
bool remembers_outlines(const Task& task) noexcept;

/// One for each image, each image in a file, and each source file.
std::vector<Input> read_inputs(const Given& given, const Task& task);
std::vector<Input> compile_sources(std::vector<Input> inputs, const Task& task);

}  // namespace cuload::detail
