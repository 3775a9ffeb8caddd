#!/usr/bin/env bash
# usage: surface.sh check|update LIST INCLUDE_DIR LLVM_BIN_DIR LIBRARY...
# Compares all that programs can depend on with LIST, or writes it there.
set -euo pipefail
export LC_ALL=C
mode=$1 list=$2 include=$3 llvm=$4
shift 4

read_headers() {
  printf '#include <libtarget/%s.h>\n' runtime plugin codegen emitter device |
    "$llvm/clang" -x c -I"$include" -I"$llvm/../include" "$@" -
}

print_surface() {
  echo "# Structs"
  read_headers -fsyntax-only -Xclang -fdump-record-layouts-complete | awk -F ' *[|] ' '
    $2 ~ /^struct / { name = $2 }
    name !~ /^struct tgt_/ { next }
    $2 ~ /^  [^ ]/ { print name " +" $1 + 0 ":" substr($2, 2) }
    $2 ~ /^\[sizeof/ { print name " " $2 }'
  echo "# Declarations"
  read_headers -fsyntax-only -Xclang -ast-print -Xclang -ast-dump-filter=tgt_ |
    sed -E 's/__attribute__\(\(visibility\("default"\)\)\) extern //; s/,$//' |
    awk '/^    TGT_/ || /^[^ ].*\)( \{)?$/ { sub(/^ +/, ""); if (!seen[$0]++) print }'
  echo "# Macros"
  read_headers -E -dM | grep -i '^#define TGT_' | sed 's/ $//' | sort
  for library; do
    echo "# Symbols of ${library##*/}"
    nm -D --defined-only "$library" | awk '{ print $3 }' | sort
  done
}

surface=$(print_surface "$@")
if [ "$mode" = update ]; then
  printf '%s\n' "$surface" >"$list"
elif ! diff -u "$list" - <<<"$surface"; then
  echo "The public surface has changed. Nothing may go or move, and a struct only grows at its end."
  echo "To accept what was added: cmake --build build --target update_surface"
  exit 1
fi
