#pragma once

#include "live/own_code.hpp"

namespace cuload::detail {

struct HostCode {
    using Digests = std::map<std::string, Digest>;

    /// What the file's own host code was built from: under the empty name all that is not for the device alone, and
    /// under its own name each macro and constant that this uses.
    Digests used;
    /// The macros and constants of its headers, which the host code of any other file may use.
    Digests in_headers;
};

/// It errs towards too much: a type, for one, always counts. `path` is the name that the source was read under.
HostCode host_code_in(const OwnCode& own, std::string_view path);

/// What to say of a save that has changed the file's own host code, if it has.
std::optional<std::string> host_difference(const HostCode& built, const HostCode& saved);

/// The same for what only other files could use.
std::optional<std::string> header_difference(const HostCode& built, const HostCode& saved);

}  // namespace cuload::detail
