#!/usr/bin/env bash
# Installs what is missing, builds cuload, and shows it at work.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

install_dependencies
configure build
echo "Building; this takes a few minutes on a small machine."
ninja -C build tools/cli/cuload kernels/video_filter.{ptx,cubin}

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

cuload=build/tools/cli/cuload
show $cuload doctor
show $cuload inspect build/kernels/video_filter.ptx
echo $'\nA diagnosis: this cubin was built for an H100, and is checked against an A100.'
show $cuload check build/kernels/video_filter.cubin --arch sm_80 --driver 13.0 2>&1 || true

if $cuload doctor --json | grep -q '"ordinal"'; then
    ninja -C build tools/examples/video_filter
    show build/tools/examples/video_filter
    echo $'\nNext, try hot reload: ninja -C build && build/tools/examples/coral kernels/examples/coral.cu'
else
    echo $'\nLeft out, since no GPU was found: running the example, build/tools/examples/video_filter.'
fi
