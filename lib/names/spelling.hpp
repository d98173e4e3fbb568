#pragma once

#include <string>
#include <string_view>

namespace cuload::detail {

/// One spelling for the many that C++ allows: no spaces, literal suffixes or aliases, numbers and characters in
/// decimal, and `const T` written `T const`, as the demangler writes it.
std::string canonical(std::string_view name);

/// A canonical name without what its source never wrote: ABI tags, Rust's hash, and libraries' versioned namespaces.
/// `long long` is `long` there, since an alias such as `int64_t` may be either.
std::string without_decoration(std::string_view canonical_name);

}  // namespace cuload::detail
