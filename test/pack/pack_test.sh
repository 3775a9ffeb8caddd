#!/usr/bin/env bash
# usage: pack_test.sh PACK SIMULATORS
#
# The pack is small, needs nothing of the build tree or of LLVM, and passes from another folder.
set -euo pipefail
moved=$(mktemp -d)
trap 'rm -rf "$moved"' EXIT
cp -a "$1/." "$moved"

test "$(du -sm "$moved" | cut -f1)" -lt 50
libraries=$(LD_LIBRARY_PATH=$moved/lib ldd "$moved"/bin/*)
if grep -E 'libtarget|libomp|LLVM|not found' <<<"$libraries" | grep -vF "=> $moved/lib/"; then
  exit 1
fi

report=$(LD_LIBRARY_PATH=$2 "$moved/run.sh" --brief) || status=$?
printf '%s\n' "$report"
test "${status:-0}" -eq 0
grep -q '^OpenMP on every GPU: passed' <<<"$report"
[ ! -f "$moved/openmp.tar.gz" ] || grep -q '^OpenMP program gpu_library-O2: passed' <<<"$report"
[ ! -f "$moved/fortran.tar.gz" ] || grep -q '^Fortran program two_files-O2: passed' <<<"$report"
grep -q 'devices are simulated' <<<"$report"
