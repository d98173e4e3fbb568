#!/bin/sh
# seal.sh OBJCOPY NM OUTPUT OBJECTS 'COMPILER' [ARCHIVE...]
# Joins the archive OBJECTS, and what it needs of the others, into one object that defines nothing but cuload's API.
# So an application may link its own spdlog, fmt, zstd or lz4, of any version, beside the static library.
set -eu
objcopy=$1 nm=$2 output=$3 objects=$4 compiler=$5
shift 5
trap 'rm -f "$output.joined" "$output.s"' EXIT

# Groups are dissolved, or the final link would drop our copy of an inline function in favour of the application's.
$compiler -r -nostdlib -Wl,--force-group-allocation -Wl,--whole-archive "$objects" -Wl,--no-whole-archive "$@" \
    -o "$output.joined"
"$objcopy" --localize-hidden "$output.joined"
"$objcopy" --wildcard -G '_ZN6cuload*' -G '_ZNK6cuload*' -G '_ZNK[RO]6cuload*' -G '_ZT[ISV]N6cuload*' -G 'cuload_*' \
    "$output.joined"

# The API is hidden, so a plugin neither exports its copy of cuload nor has its calls bound to the host's.
"$nm" --defined-only --extern-only "$output.joined" | sed 's/.* /.hidden /' > "$output.s"
echo '.section .note.GNU-stack, "", %progbits' >> "$output.s"
$compiler -r -nostdlib "$output.joined" "$output.s" -o "$output"
