#!/bin/sh
# Prints the root of a CUDA toolkit, 12.0 or later, that has headers to build with. Fails if there is none.
nvcc=$(command -v nvcc) && from_path=$(dirname "$(dirname "$(readlink -f "$nvcc")")")
for root in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${from_path:-}" /usr/local/cuda /opt/cuda /usr; do
    [ -n "$root" ] || continue
    for header in "$root/include/nvJitLink.h" "$root"/targets/*/include/nvJitLink.h; do
        [ -f "$header" ] && echo "$root" && exit 0
    done
done
exit 1
