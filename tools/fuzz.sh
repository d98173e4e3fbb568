#!/usr/bin/env bash
# fuzz.sh [SECONDS] [READER...]: runs libFuzzer on each reader under ASan and UBSan; ten minutes each by default.
# Seeds come from build/kernels, so run tools/test.sh first. Findings are left in build-fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/setup.sh
seconds=${1:-600}
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || readers=(ptx cubin fatbin host windows cache types text)

install_clang
CXX=$clang configure build-fuzz -Dfuzzers=true -Dtests=disabled -Dexamples=disabled -Ddefault_library=static \
    -Doptimization=1 -Db_sanitize=address,undefined \
    -Dcpp_args='-gline-tables-only -fsanitize=fuzzer-no-link -fno-sanitize-recover=all'
ninja -C build-fuzz "${readers[@]/#/tests/fuzz/fuzz_}"

seed() {
    local kernels=build/kernels cache entry
    case $1 in
        ptx) cp $kernels/{basic,basic_debug,caller,names,parent,sharing,variables}.ptx "$2" ;;
        cubin) cp $kernels/*.cubin "$2" ;;
        fatbin) cp $kernels/*.fatbin "$2" ;;
        host) cp $kernels/{basic,callee}.{o,a} $kernels/basic.so "$2" ;;
        windows) python3 tests/harness/windows_files.py $kernels/basic_zstd.fatbin "$2" ;;
        types)
            build/tools/cli/cuload build tests/fuzz/types_seed.cu --arch sm_90 -G -o "$2/debug.ptx"
            build/tools/cli/cuload build tests/fuzz/types_seed.cu --arch sm_90 --types -o "$2/typed.cubin"
            tail -c +"$(($(grep -abo CLAYOUT4 "$2/typed.cubin" | cut -d: -f1) + 1))" "$2/typed.cubin" > "$2/record"
            ;;
        text) cp tests/fuzz/text_seeds/* "$2" ;;
        cache)
            cache=$(mktemp -d)
            CULOAD_CACHE_DIR=$cache build/tools/cli/cuload build $kernels/variables.cu --arch sm_90 -o /dev/null
            for entry in "$cache"/v1/*.entry; do tail -c +49 "$entry" > "$2/${entry##*/}"; done
            rm -r "$cache"
            ;;
    esac
}

for reader in "${readers[@]}"; do
    mkdir -p build-fuzz/findings "build-fuzz/corpus/$reader"
    seed "$reader" "build-fuzz/corpus/$reader"
    ASAN_OPTIONS=detect_stack_use_after_return=0 CULOAD_TOOLKIT=none CULOAD_CACHE=0 \
        "build-fuzz/tests/fuzz/fuzz_$reader" "build-fuzz/corpus/$reader" \
        -max_total_time="$seconds" -timeout=10 -max_len=32768 -verbosity=0 -print_final_stats=1 \
        -artifact_prefix="build-fuzz/findings/$reader-"
done
