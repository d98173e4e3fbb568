#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>

#include "jit/source/includes.hpp"
#include "jit/source/tokens.hpp"

namespace cuload::detail {

/// The user's own source and headers, as far as NVRTC may compile them. No macro is expanded, and a branch of an #if
/// is left out only where it is certain not to be taken.
struct OwnCode {
    /// Without the directives.
    std::vector<Token> code;
    /// What follows the name in each #define.
    std::multimap<std::string_view, std::vector<Token>> macros;
    /// What follows each #pragma.
    std::vector<std::vector<Token>> pragmas;
    /// The directives that nvcc's preprocessor may follow another way.
    std::vector<Remark> doubts;
    /// What the tokens point into: each file's name, and then its text.
    std::deque<std::string> texts;

    /// The file must be among them.
    std::string_view text_of(std::string_view file) const { return std::ranges::find(texts, file)[1]; }

    /// The first of these tokens that is `wanted`, or that is a macro which may expand to one that is; or null.
    /// It is the wanted token itself that is returned.
    const Token* find_through_macros(std::span<const Token> tokens,
                                     const std::function<bool(const Token&)>& wanted) const;
};

/// The options must be `normalised`.
OwnCode read_own_code(std::string_view source, const std::string& name, const CompileOptions& options,
                      const IncludeScan& scan);

}  // namespace cuload::detail
