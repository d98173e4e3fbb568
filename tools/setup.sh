# Sourced by the other scripts: installs what a build needs and is missing, saying what.

cuda_wheels=(nvidia-cuda-{nvcc,nvrtc,runtime,crt,cccl}==13.0.\* nvidia-{nvjitlink,nvvm}==13.0.\*)

# Installs Debian or Ubuntu packages.
install_packages() {
    [ $# -gt 0 ] || return 0
    if ! command -v apt-get > /dev/null; then
        echo "Install your system's equivalents of these, and run this again: $*" >&2
        return 1
    fi
    echo "Installing with apt-get: $*"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" > /dev/null
}

# Each argument is PROGRAM=PACKAGE or HEADER=PACKAGE.
require() {
    local need missing=()
    for need in "$@"; do
        case ${need%=*} in
            *.h | *.hpp) echo "#if !__has_include(<${need%=*}>)"$'\n#error\n#endif' | "${CXX:-c++}" ${CXXFLAGS:-} -E -xc++ - ;;
            *) command -v "${need%=*}" ;;
        esac > /dev/null 2>&1 || missing+=("${need#*=}")
    done
    install_packages "${missing[@]}"
}

# Sets CUDA_HOME. Where there is no toolkit, NVIDIA's wheels make one in build/cuda.
require_toolkit() {
    local wheels=$PWD/build/cuda
    if ! CUDA_HOME=$(tools/find-cuda.sh); then
        CUDA_HOME=$wheels/nvidia/cu13
        if [ ! -d "$wheels" ]; then
            echo "No CUDA toolkit was found. Fetching NVIDIA's wheels into build/cuda: ${cuda_wheels[*]}"
            python3 -m pip --version > /dev/null 2>&1 || install_packages python3-pip
            python3 -m pip install --quiet --upgrade --target "$wheels.part" "${cuda_wheels[@]}"
            mv "$wheels.part" "$wheels"
        fi
    fi
    export CUDA_HOME
}

install_dependencies() {
    require "${CXX:-c++}=g++" meson=meson ninja=ninja-build pkg-config=pkg-config python3=python3 \
        spdlog/spdlog.h=libspdlog-dev fmt/core.h=libfmt-dev zstd.h=libzstd-dev lz4.h=liblz4-dev \
        xxhash.h=libxxhash-dev CLI/CLI.hpp=libcli11-dev nlohmann/json.hpp=nlohmann-json3-dev \
        doctest/doctest.h=doctest-dev
    require_toolkit
}

# One release, since each formats and warns a little differently.
llvm=19
clang=clang++-$llvm

install_clang() {
    install_dependencies
    require $clang=clang-$llvm llvm-symbolizer-$llvm=llvm-$llvm
    [ -d "$($clang -print-resource-dir)/lib/linux" ] || install_packages libclang-rt-$llvm-dev
}

# configure FOLDER [OPTION...]: sets a build folder up, unless it is so already.
configure() {
    [ -f "$1/build.ninja" ] || meson setup "$@" > /dev/null || { tail -n 20 "$1/meson-logs/meson-log.txt"; return 1; }
}
