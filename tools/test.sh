#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
#
#   tools/test.sh [STEP...]
#
# The steps are release (the default), asan, tsan and lint.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
. tools/packages.sh

[ $# -gt 0 ] || set -- release
packages=("${build_packages[@]}" "${test_packages[@]}")
for step; do
  case $step in
  release) ;;
  asan | tsan) packages+=("${sanitizer_packages[@]}") ;;
  lint) packages+=("${lint_packages[@]}") ;;
  *) sed -n '2,6s/^# \?//p' tools/test.sh >&2 && exit 2 ;;
  esac
done
install_packages "${packages[@]}"
[[ " $* " != *" release "* ]] || install_other_clangs

build() {
  cmake --preset "$1"
  cmake --build --preset "$1" --parallel "$(nproc)"
}

for step; do
  echo "== $step"
  started=$SECONDS
  if [ "$step" = lint ]; then
    build release
    tools/lint.sh
  else
    build "$step"
    ctest --preset "$step" --parallel "$(nproc)"
  fi
  echo "== $step took $((SECONDS - started)) s"
done
