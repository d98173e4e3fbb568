#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace generator {

/// One program, in the two forms that must behave alike. The texts are all CUDA source or all PTX.
struct Sample {
    /// A file name, which tells what the program is about.
    std::string name{};
    bool is_source = false;
    /// Defines all its variables.
    std::string text{};
    /// Declares the `shared` variables extern.
    std::string importer{};
    /// Defines the `shared` variables and nothing else.
    std::string owner{};

    std::vector<std::string> shared{};
    /// Arrays of `unsigned` that hold no address, so that the host may write and compare them.
    std::vector<std::string> data{};
    std::vector<std::string> kernels{};
};

/// What one launch leaves. Every kernel is `void(Result*, unsigned input)`, for one thread.
struct Result {
    unsigned hash;
    /// How often the kernel found what another had left for it: an address, or a count.
    unsigned received;
    float real;
};

/// How many seeds in a row it takes to meet every theme.
unsigned theme_count();

/// A random program on one theme, since a second might keep kernels together that the first would wrongly let part.
/// Its kernels are safe in any order, and if all are launched twice in turn, some kernel receives something.
Sample generate(unsigned seed);

/// Each kernel is `void(unsigned*)`: it reports the first word of the constant array `level`, and adds 1 to `reads`.
Sample readers_of_one_constant(std::size_t kernels);

}  // namespace generator
