#pragma once

#include "source/compilers/compilation.hpp"

namespace cuload::detail {

/// Learns a source's types from a second compile, with debug information, whose code is never used. A compiler that
/// refuses it only costs the types, with a warning.
class TypesCompile {
public:
    explicit TypesCompile(Source source);

    /// With late kernels the types may take longer than all the rest, so they wait until they are seen to matter.
    bool waits() const noexcept { return waits_; }
    /// Compiles the skeleton, which needs nothing of the real compile and so can run beside it.
    void start(Compiler compiler);
    /// The types of the code that this compiler made, as a layout record. Where the skeleton's do not cover the code,
    /// the whole source is compiled for them. Adds a warning for what stays unknown.
    std::optional<Variable> finish(const Image& code, Compiler compiler, std::vector<std::string>& warnings);

private:
    struct Result {
        Compiler compiler;
        std::optional<Variable> record{};
        /// Why there is no record.
        std::string failure{};
    };

    Result compile(std::string text, Compiler compiler) const;

    Source source_;
    /// The skeleton is not tried.
    bool is_whole_;
    bool waits_;
    std::optional<Result> started_;
};

/// Whether the PTX has a variable of the user's, or a parameter that is more than a number or a pointer.
bool has_use_for_types(const Image& ptx);

}  // namespace cuload::detail
