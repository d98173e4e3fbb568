#pragma once

#include <cuload/image.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "image/ptx/outline.hpp"

namespace cuload::detail {

/// What an input tells of a symbol that the cubin made from it does not.
struct TypeNote {
    /// A variable's type, or a kernel's parameters.
    std::vector<Scalar> scalars{};
    bool holds_function_pointer = false;
    std::size_t alignment = 0;
    /// The link input that a static came from.
    std::string file{};
    bool dynamic_shared = false;
    bool grid_sync = false;
    /// The input has all that the kernel calls, and so all that it needs.
    bool whole = false;
};

using TypeNotes = std::map<std::string, TypeNote, std::less<>>;

/// Whether the code calls through pointers. A cubin does not tell.
enum class IndirectCalls { unknown, none, some };

struct StepTaken {
    /// What was done, and why.
    std::string description{};
    /// "ptxas 13.0". Empty if none ran.
    std::string tool{};
    /// In a load, this is the driver's work.
    bool by_driver = false;
};

/// How an image was made. It is cached with the image, so that a cached result is the same as a fresh one.
struct BuildRecord {
    std::string log{};
    std::vector<std::string> warnings{};
    std::vector<std::string> headers{};
    std::vector<StepTaken> route{};
    /// Template instantiations: the expression that was given, and its symbol.
    std::map<std::string, std::string> aliases{};
    TypeNotes types{};
    IndirectCalls indirect_calls = IndirectCalls::unknown;
    bool from_cache = false;
    /// The image has the name of a source, whose lines are not those of its PTX. This is not cached.
    bool from_source = false;
    /// The macros and instances that its sources were compiled with. These are not cached.
    std::set<std::string> made_with{};
    /// The compiler's types for each source, where the code does not store them. These are cached by themselves.
    std::vector<Variable> type_records{};
    /// A step left part of a check undone. This comes from the plan, and is not cached.
    bool unverified = false;
    /// The warning of a module that was asked for on demand, and could not be cut up. This is not cached.
    std::string why_whole{};

    /// Notes the PTX that the image is made from, or one of the inputs of a link.
    void note_types(const ptx::Outline& outline);
    /// Notes each array of dynamic shared memory that asks for more alignment than a link keeps. `note_types` does too.
    void note_aligned_shared(const ptx::Outline& outline);
    void note_link_input(const Image& input, bool one_of_several);
    /// Adds what the symbols lack.
    void apply_types(Symbols& symbols) const;
    /// Takes over the record of an image that this one was made from.
    void inherit(const BuildRecord& input);
};

}  // namespace cuload::detail
