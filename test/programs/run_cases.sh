#!/usr/bin/env bash
# usage: run_cases.sh FILECHECK SOURCE PROGRAM
#
# Runs every case of a program that was linked with libtarget, and names those that fail.
set -u
filecheck=$1 source=$2 program=$3

mapfile -t names < <(env -u CASE "$program" 2>/dev/null)
failures=0
for name in "${names[@]}"; do
  if ! output=$("$(dirname "$0")/run_case.sh" "$filecheck" "" "$source" "$name" "$program" 2>&1); then
    printf '%s failed:\n%s\n' "$name" "$output"
    failures=$((failures + 1))
  fi
done
echo "${program##*/}: $((${#names[@]} - failures)) of ${#names[@]} cases passed"
[ ${#names[@]} -ne 0 ] && [ "$failures" -eq 0 ]
