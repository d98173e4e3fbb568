#!/bin/sh
# quote-headers.sh FOLDER OUTPUT DEPFILE: writes each header under FOLDER as a C++ initialiser of its name and its text.
set -eu
headers=$(cd "$1" && find . -type f | cut -c 3- | LC_ALL=C sort)
for header in $headers; do
    printf '{"%s", R"cuload(' "$header"
    cat "$1/$header"
    echo ')cuload"},'
done > "$2"

folder=$(printf '%s' "$1" | sed 's/[ #]/\\&/g')
for header in $headers; do printf '%s: %s/%s\n' "$2" "$folder" "$header"; done > "$3"
