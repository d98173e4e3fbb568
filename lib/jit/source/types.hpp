#pragma once

#include "jit/source/compilation.hpp"

namespace cuload::detail {

/// A second compile of a source, with debug information, which tells its types. Its code is never used, and nothing
/// here throws for a fault of the compiler's: that only costs the types, with a warning.
class TypesCompile {
public:
    /// All three are those of the real compile.
    TypesCompile(SourceFile source, InputFacts facts, const Task& task);

    /// Compiles the skeleton, which needs nothing of the real compile and so can run beside it.
    void start();
    /// The real code with the types. Where the skeleton's do not cover it, the whole source is compiled for them.
    Image finish(const Image& code);

private:
    void compile(std::string text, Compiler compiler);

    SourceFile source_;
    InputFacts facts_;
    Task task_;
    bool stores_;
    /// It starts with the whole source, and not with the skeleton.
    bool is_whole_ = false;
    Variable record_;
    std::string failure_;
};

/// Whether the PTX has a variable of the user's, or a parameter that is more than a number or a pointer.
bool has_use_for_types(const Image& ptx);

/// What such a compile is cached as: PTX that has nothing but the record of the types.
Blob reduced_to_types(const Image& debug_ptx);

}  // namespace cuload::detail
