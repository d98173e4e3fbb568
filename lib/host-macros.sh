#!/bin/sh
# host-macros.sh OUTPUT COMPILER...: lists the macros that nvcc's host compiler and its headers define, as C++ strings.
set -eu
output=$1
shift
printf '#include <%s>\n' cuda_runtime.h math.h stdlib.h cassert cctype cfloat climits cstddef cstdint cstdio cstring ctime \
    limits new utility | "$@" -std=c++20 -dM -E -xc++ - > "$output.all"
sed -n 's/^#define \([A-Za-z0-9_]*\).*/"\1",/p' "$output.all" | LC_ALL=C sort > "$output"
rm "$output.all"
