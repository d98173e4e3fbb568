// fmt's compiled part, built from its headers so that no libfmt is needed. As a header-only library it would be
// compiled again for every file.

// This instantiates its templates here. Its functions are held back, and then included as ordinary definitions.
#define FMT_HEADER_ONLY
#define FMT_FORMAT_INL_H_
#include <fmt/format.h>

#undef FMT_FORMAT_INL_H_
#undef FMT_FUNC
#define FMT_FUNC
#include <fmt/format-inl.h>
