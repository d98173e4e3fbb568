#pragma once

#include <memory>

#include "image/image_data.hpp"
#include "jit/plan/task.hpp"

namespace cuload::detail {

class Optimiser;

/// One of the images that a task is carried out on.
struct Input {
    Image image;
    /// Only for compiled source: the task as the source's own options have changed it.
    std::optional<Task> source_task{};
    /// Null unless the image has `late_kernels`.
    std::shared_ptr<const Optimiser> optimiser{};
    /// The cache had the result of the whole task, and this is it.
    bool is_result = false;
};

std::vector<Input> inputs_of(std::span<const Image> images);

/// The images in a file that is not source. Of a file that is `alone`, it is the one that the task means.
std::vector<Input> inputs_in(const Path& file, bool alone, const Task& task);

/// The result of the task on a lone file, if that is large PTX which the cache knows. The file is only hashed, since
/// holding it in memory would cost more than all the rest.
std::optional<Input> find_result(const Path& file, const Task& task);

/// Whether the outline of large PTX is to come from the cache.
bool remembers_outlines(const Task& task) noexcept;

}  // namespace cuload::detail
