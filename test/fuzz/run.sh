#!/usr/bin/env bash
# usage: run.sh BUILD_DIR FUZZER [LIBFUZZER_OPTION...]
# Runs one fuzzer, from seeds that are made afresh. What it finds stays in BUILD_DIR/test/fuzz.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
fuzzer=$2
cd "$1/test/fuzz"
corpus=$fuzzer.corpus options=()
rm -rf "$corpus" && mkdir "$corpus"

# Each image of a kept object, with and without its container.
add_images() {
  objcopy -O binary --only-section=.llvm.offloading "$1" "$corpus/rest"
  word() { od -An -tu8 -j "$1" -N8 "$corpus/rest"; }
  for ((number = 0; $(wc -c <"$corpus/rest") > 0; ++number)); do
    local seed=$corpus/${1##*/}.$number size
    size=$(word 8)
    head -c "$((size))" "$corpus/rest" >"$seed"
    tail -c "+$(($(word "$(($(word 16) + 24))") + 1))" "$seed" >"$seed.bare"
    tail -c "+$((size + 1))" "$corpus/rest" >"$corpus/next" && mv "$corpus/next" "$corpus/rest"
  done
}

case $fuzzer in
container | elf)
  for object in "$source"/test/abi/kept/*.o; do add_images "$object"; done
  strip --strip-debug ../api/libapi_test_image.so -o "$corpus/with_versions"
  ;;
settings)
  grep -oE '(TGT|OMP|LIBOMPTARGET)_[A-Z_]+' "$source/libtarget/support/settings.cpp" | sort -u |
    while read -r name; do printf '%s\n' "$name="{0x10,"64 MiB",On,a:b} >"$corpus/$name"; done
  printf ';a[0:20];solver.c;3;8;;' >"$corpus/description"
  options=(-max_len=128)
  ;;
esac
exec "./fuzz_$fuzzer" -timeout=60 "${options[@]}" "${@:3}" "$corpus"
