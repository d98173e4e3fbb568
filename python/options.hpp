#pragma once

#include "binding.hpp"

namespace cuload::python {

/// From a `str`, `bytes` or `os.PathLike`.
Path path_of(nb::handle path);

/// From the keywords of `load`, `compile` and `inspect`.
PluginOptions options_of(const nb::dict& keywords);

}  // namespace cuload::python
