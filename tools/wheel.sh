#!/usr/bin/env bash
# wheel.sh [--sdist]: makes the release wheel in build-wheel/dist, from the working tree, compiling only what has changed.
# --sdist makes the sdist of the last commit there too, and builds the wheel afresh from that.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh

folder=$PWD/build-wheel
case ${1:-} in
    --sdist) route=() ;;
    '') route=(--wheel -Cbuild-dir="$folder/objects") ;;
    *) echo "usage: tools/wheel.sh [--sdist]" >&2 && exit 2 ;;
esac

require ninja=ninja-build pkg-config=pkg-config git=git
fetch_old_glibc "$folder/conda"
# Apart, since the static lz4 would hold libarchive to an old release.
conda_environment "$folder/archive" libarchive=3.8 zlib liblzma-static
python_environment "$folder/python" $nanobind meson==1.13.1 meson-python==0.22.1 build==1.6.1 auditwheel==6.8.2 \
    patchelf==0.19.3.0 abi3audit==0.0.26 'cuda-toolkit[cudart,nvjitlink,nvrtc]==13.0.2'
export PATH=$folder/python/bin:$PATH

# conda-forge's libarchive names OpenSSL, libxml2, libiconv and LZO. Of those, the tool's readers reach only OpenSSL, through
# two tables that serve to decrypt a zip. The tool gives no passphrase and refuses encrypted members, so both stay null.
cat > "$folder/libarchive.pc" << END
Name: libarchive
Description: The readers of libarchive
Version: 3.8
Cflags: -I$folder/archive/include
Libs: -Wl,--defsym=__archive_cryptor=0,--defsym=__archive_hmac=0 $(echo "$folder"/archive/lib/lib{archive,z,bz2,lzma}.a)
END
export PKG_CONFIG_LIBDIR=$folder:$folder/conda/lib/pkgconfig:$folder/conda/share/pkgconfig PKG_CONFIG_PATH=

# conda-forge's compiler would have each binary look for libraries in its folder. Its built-in rules do not.
"$CXX" -dumpspecs > "$folder/gcc.specs"
export LDFLAGS="-specs=$folder/gcc.specs -Wl,-rpath-link,$folder/conda/lib"

rm -rf "$folder/dist"
python -m build --no-isolation "${route[@]}" -Csetup-args={-Dwerror=true,-Dstatic_libarchive=true} --outdir "$folder/dist"
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$folder/dist" "$folder"/dist/*-linux_x86_64.whl
rm "$folder"/dist/*-linux_x86_64.whl
abi3audit --strict "$folder"/dist/*.whl
ls -l "$folder"/dist/*
