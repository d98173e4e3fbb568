#pragma once

#include <cuload/jit_options.hpp>
#include <functional>

#include "cache/entry.hpp"

// The disk cache. Nothing here throws for a fault of the disk: that only costs a rebuild.

namespace cuload::detail {

/// The start of a key for one kind of job, which covers this library's version too.
Hasher cache_key(std::string_view job);

void add_to_key(Hasher& key, const std::vector<std::string>& texts);
/// Adds the options that change the machine code.
void add_to_key(Hasher& key, const JitOptions& options);
/// A hit skips the reading that would have enforced these.
void add_to_key(Hasher& key, const Limits& limits);

std::optional<Artifact> find_cached(const Digest& key);

/// The cached artifact, or else `make`'s, which is then stored. Of processes that miss together, one builds
/// while the others wait. With `enabled` false it is just `make()`.
Artifact cached(const Digest& key, bool enabled, const std::function<Artifact()>& make);

}  // namespace cuload::detail
