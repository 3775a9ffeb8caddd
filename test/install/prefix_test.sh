#!/usr/bin/env bash
# A consumer of the installed prefix, through CMake and through pkg-config, and its other files.
set -euo pipefail
# shellcheck source=test/install/common.sh
. "$(dirname "$0")/common.sh"

shown installing.md cmake find_package | build_saxpy -DCMAKE_PREFIX_PATH="$prefix"

"$prefix/bin/tgt" compile kernel.c -o kernel.o
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
# shellcheck disable=SC2162 # pkg-config escapes spaces with a backslash.
read -a flags < <(pkg-config --cflags --libs libtarget)
"$cc" main.c kernel.o "${flags[@]}" -Wl,-rpath,"$prefix/lib" -o saxpy
expect_saxpy ./saxpy
expect 0 'libtarget\.so\.0 => ' ldd ./saxpy
expect 1 '^0$' grep -cE 'libomp|libLLVM|libstdc' < <(ldd ./saxpy)
expect 0 ' -ltarget-codegen' pkg-config --libs libtarget-codegen
# Nothing tells where it was built.
expect 1 '^0$' grep -c . < <(grep -rlF "$source/libtarget/" "$prefix/lib")

# Each header for the host stands alone, in old and new C and C++.
for header in runtime plugin codegen; do
  for compiler in "gcc -xc -std=c99" "g++ -xc++ -std=c++11" "$cc -xc -std=c2x"; do
    $compiler -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" - \
      <<<"#include <libtarget/$header.h>"
  done
done

expect 1 'runtime.hpp> needs C\+\+20' g++ -std=c++17 -E -I"$prefix/include" -xc++ - -o /dev/null \
  <<<"#include <libtarget/runtime.hpp>"

man_page() { sed 's/\\-/-/g' "$prefix/share/man/man1/tgt.1"; }
expect 0 '^\.SS tgt run ' man_page
expect 0 '^\.B --target LIST' man_page
expect 0 '^\.B TARGET$' man_page
expect 0 '^\.B --version$' man_page
expect 1 '^0$' grep -cE 'TEXT|(input|files|images) FILE' < <(man_page)
expect 0 "^Write one target's bare image\.$" man_page

# completions WORD...: what bash offers for the last of these, after `tgt`.
completions() (
  # shellcheck source=tools/tgt/completion.bash
  . "$prefix/share/bash-completion/completions/tgt"
  COMP_WORDS=("$prefix/bin/tgt" "$@") COMP_CWORD=$#
  _tgt "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  echo "${COMPREPLY[*]}"
)
expect 0 '^info inspect$' completions in
expect 0 '^--emit-llvm --emit-image --emit-device-llvm$' completions compile --emit
expect 0 '^host,gfx908 host,gfx90a$' completions compile --target host,gfx90
expect 0 '^printenv' completions run -- printen
expect 0 '^printenv' completions run printen
expect 0 '^printenv' completions run --trace run.json --check printen
expect 0 '^--profile$' completions run --json = run.json --pro
# These are files, which bash completes by itself.
expect 0 '^$' completions run --trace printen
expect 0 '^$' completions run cat printen
expect 0 '^$' completions run cat --pro
