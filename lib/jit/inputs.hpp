#pragma once

#include "image/image_data.hpp"
#include "jit/plan/plan.hpp"

namespace cuload::detail {

/// What a task is to be carried out on, with any source compiled.
struct Inputs {
    std::vector<Image> images;
    /// One for each, as they were given.
    std::vector<InputFacts> facts;

    static Inputs of(std::span<const Image> images, const Task& task);
    /// Reads each file, and compiles those that are source. `more` are linked with them.
    static Inputs read(const std::vector<Path>& files, const Task& task, std::span<const Image> more = {});
};

}  // namespace cuload::detail
