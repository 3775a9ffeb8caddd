#!/usr/bin/env bash
# Checks formatting, clang-tidy, and the scripts. Needs the release build; see `tools/test.sh lint`.
#
#   tools/lint.sh [FILE...]    by default, every file of the project
set -euo pipefail
cd "$(dirname "$0")/.."

if [ $# -gt 0 ]; then
  files=("$@")
else
  mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi
matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }

tidy() {
  local file=$1 check=(clang-tidy-22 --quiet --load build/tools/lint/tgt_lint_plugin.so)
  if grep -qF "\"file\": \"$PWD/$file\"" build/compile_commands.json; then
    "${check[@]}" -p build "$file"
  elif [[ $file =~ ^(test/programs/|test/observe/|test/bench/|examples/openmp/|test/soak/regions|test/(gpu|pack)/openmp) ]]; then
    "${check[@]}" "$file" -- -fopenmp -fopenmp-version=52 -fopenmp-extensions -D_GNU_SOURCE -Iinclude
  elif [[ $file == libtarget/device_runtime/host/* ]]; then
    "${check[@]}" "$file" -- -std=c++20
  elif [[ $file == libtarget/device_runtime/* ]]; then
    # One file shows nvptx.h to the checks.
    local gpu=(--target=amdgcn-amd-amdhsa)
    [[ $file != */kernel.cpp ]] || gpu=(--target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63)
    "${check[@]}" "$file" -- "${gpu[@]}" -std=c++20 -nogpulib -nostdlibinc
  elif [[ $file == test/gpu/regions.c ]]; then
    "${check[@]}" "$file" -- --target=amdgcn-amd-amdhsa -nogpulib -ffreestanding
  elif [[ $file == *.c ]]; then
    # Kernels and the programs that tests compile by themselves.
    "${check[@]}" "$file" -- -Iinclude -D_GNU_SOURCE
  else
    echo "not built on this machine, so not checked: $file"
  fi 2> >(grep -v ' generated\.$' >&2)
}
export -f tidy

matching '\.(c|cpp|h|hpp)$' | xargs -r -d '\n' clang-format-22 --dry-run --Werror
matching '\.(ba)?sh$|^\.ci/run$' | xargs -r -d '\n' shellcheck --external-sources
matching '\.py$' | xargs -r -d '\n' flake8 --max-line-length 100
matching '\.py$' | xargs -r -d '\n' mypy --strict --cache-dir build/mypy
cmake --build build --target tgt_lint_plugin >build/lint_plugin.log ||
  { cat build/lint_plugin.log; exit 1; }
# shellcheck disable=SC2016 # The inner shell expands $1.
matching '\.(c|cpp)$' | xargs -r -d '\n' -n 1 -P "$(nproc)" bash -c 'tidy "$1"' -
echo "lint: ${#files[@]} files are clean"
