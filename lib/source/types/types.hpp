#pragma once

#include "source/compilers/compilation.hpp"

namespace cuload::detail {

/// Learns a source's types from a second compile, with debug information, whose code is never used. A compiler that
/// refuses it only costs the types, with a warning.
class TypesCompile {
public:
    explicit TypesCompile(Source source);

    /// Compiles the skeleton, which needs nothing of the real compile and so can run beside it.
    void start(Compiler compiler);
    /// The types of the code that this compiler made: a layout record as the artifact's code, or no code, and a
    /// warning for what stays unknown. Where the skeleton's do not cover the code, the whole source is compiled for
    /// them.
    Artifact finish(const Image& code, Compiler compiler);

private:
    struct Result {
        Compiler compiler;
        std::optional<Variable> record{};
        /// Why there is no record.
        std::string failure{};
        /// It must not be cached.
        bool is_passing = false;
    };

    Result compile(std::string text, Compiler compiler) const;

    Source source_;
    /// The skeleton is not tried.
    bool is_whole_;
    std::optional<Result> started_;
};

/// The record in what `TypesCompile::finish` gave, as the variable that an image stores it in.
std::optional<Variable> record_in(const Artifact& types);

}  // namespace cuload::detail
