#pragma once

#include <cuload/image.hpp>

#include "image/types/module_types.hpp"

// Neither a mangled name nor debug information tells which namespaces are inline, so the compiler is asked, by code
// that is added to the source.

namespace cuload::detail {

/// The namespaces of those symbols that have the same name as one in another. For any other symbol it is no matter.
std::vector<std::string> namespaces_of_namesakes(const ModuleTypes& types);

/// False if the text surely makes no namespace inline, not even through a macro.
bool may_have_inline_namespace(std::string_view text);

std::string ask_if_inline(const std::vector<std::string>& namespaces);
/// From the code of a source that ends in that.
std::vector<Namespace> read_if_inline(const std::vector<std::string>& namespaces, const Image& code);

}  // namespace cuload::detail
