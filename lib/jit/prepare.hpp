#pragma once

#include "image/image_data.hpp"
#include "jit/job.hpp"

// The one path from files to loadable code, shared by Module::load, Plugin, check and build.

namespace cuload::detail {

bool has_source_ending(std::string_view path) noexcept;

/// Reads each file, and compiles those that are source. One file gives one image.
std::vector<Image> read_inputs(const std::vector<Path>& files, const Job& job);

/// Compiles a source file that is to be loaded alone, or else linked with others.
Image compile_input(const Path& file, const Job& job, bool alone);

/// One image as a whole program, or several linked. Warnings and logs are in the result's record.
Image prepare(std::span<const Image> inputs, const Job& job);
Image prepare(const std::vector<Path>& files, const Job& job);

/// The same code with one more warning, which is logged too.
Image with_warning(const Image& image, std::string warning);

}  // namespace cuload::detail
