#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cuload::detail {

/// What the text of one C++ file says about the files that it needs. It errs towards too much: both sides of every
/// #if count, and so do comments.
struct Directives {
    struct Name {
        std::string text;
        /// In quotes, so that the including file's folder is searched too.
        bool quoted;
    };

    /// Of `#include`, `__has_include` and their relatives.
    std::vector<Name> headers;
    /// What macros define that could be a header's name.
    std::vector<Name> macro_values;
    /// Only the preprocessor can tell which file a macro names.
    bool includes_by_macro = false;
    bool tests_by_macro = false;
    /// `__TIME__` and the like.
    bool reads_clock = false;
    /// Inline PTX, or a test for what only a target such as sm_90a has.
    bool may_need_specific_target = false;
    /// `__tile_global__`, outside comments and strings.
    bool has_tile_kernel = false;
    /// `#line`, or a preprocessor's `# 12 "file"`.
    bool renumbers_lines = false;
};

Directives read_directives(std::string_view source);

}  // namespace cuload::detail
