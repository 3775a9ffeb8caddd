#!/usr/bin/env bash
# usage: run_cases.sh SOURCE PROGRAM
#
# Runs every case that a program has for GPUs, and names those that fail.
set -u
export OMP_NUM_THREADS=4 OMP_TARGET_OFFLOAD=mandatory

mapfile -t names < <(sed -n "/^#ifndef FOR_GPUS/,/^#endif/d; s/^  case ('\([a-z_]*\)').*/\1/p" "$1")
failures=0
for name in "${names[@]}"; do
  "$2" "$name" || { echo "$name failed" && failures=$((failures + 1)); }
done
echo "$((${#names[@]} - failures)) of ${#names[@]} cases passed"
[ ${#names[@]} -ne 0 ] && [ "$failures" -eq 0 ]
