#!/bin/sh
# host-macros.sh OUTPUT CUDA_INCLUDE COMPILER...: lists the macros that nvcc's host compiler and its headers define, as C++ strings.
set -eu
output=$1
cuda_include=$2
shift 2
list() {
    printf '#include <%s>\n' cuda_runtime.h math.h stdlib.h cassert cctype cfloat climits cstddef cstdint cstdio cstring ctime \
        limits new utility | "$@" -idirafter "$cuda_include" -std=c++20 -dM -E -xc++ -
}
list "$@" > "$output.all"
# nvcc takes g++ by default, whatever compiler builds cuload.
list g++ >> "$output.all" 2> /dev/null || true
sed -n 's/^#define \([A-Za-z0-9_]*\).*/"\1",/p' "$output.all" | LC_ALL=C sort -u > "$output"
rm "$output.all"
