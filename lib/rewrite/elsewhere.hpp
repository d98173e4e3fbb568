#pragma once

#include <map>

#include "image/image_data.hpp"

// Code that runs on variables which exist already, as the new code of a plugin or a live edit does.

namespace cuload::detail {

/// Where variables lie, by their symbols.
using Addresses = std::map<std::string, std::uint64_t, std::less<>>;

/// The symbols of the variables that some of this PTX uses where a pointer cannot stand.
std::set<std::string, std::less<>> bound_to_module(const Image& ptx);

/// What an address must be a multiple of, for this PTX to use it as that variable.
std::size_t alignment_wanted(const Image& ptx, const Variable& variable);

/// Turns the definitions of these global variables into declarations, to be reached as imports are. An initialiser that
/// names one gets its address as a number. Line numbers are kept.
Image without_definitions(const Image& ptx, const Addresses& elsewhere);

/// Only the driver can work out an initial value that has an address in it. So where such a definition is taken away, a
/// variable of this symbol stays in the module, which no code uses.
std::string symbol_of_initial_value(std::string_view symbol);

/// What was made of that PTX, listing the variables as its `sources` had them.
Image with_variables_of(std::span<const Image> sources, const Image& code, const Addresses& elsewhere);

/// Moves the constants to global memory, where they can lie elsewhere too. The results are the same.
Image with_global_constants(const Image& ptx);

}  // namespace cuload::detail
