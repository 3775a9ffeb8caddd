#!/usr/bin/env bash
# usage: run_case.sh FILECHECK TGT SOURCE CASE PROGRAM
#
# Runs one case of a test program on libtarget, with four host devices and offloading mandatory.
# It must end with status 0 and print nothing, unless comments in SOURCE say otherwise:
#
#   // CASE-env: NAME=value ...   more of the environment
#   // CASE-status: N             the exit status
#   // CASE: text                 what it prints, in FileCheck's notation
#
# TGT is empty for a program that was linked with libtarget. $EMULATOR, if set, runs it.
set -u
filecheck=$1 tgt=$2 source=$3 name=$4 program=$5

directive() { sed -n "s|^ *// $name-$1: ||p" "$source"; }

read -ra environment <<<"$(directive env)"
read -ra emulator <<<"${EMULATOR:-}"
output=$(env TGT_HOST_DEVICES=4 OMP_TARGET_OFFLOAD=mandatory CASE="$name" "${environment[@]}" \
  ${tgt:+"$tgt" run --} "${emulator[@]}" "$program" 2>&1)
status=$?
printf '%s\n' "$output"

expected=$(directive status)
# HIP 5 and 6 abort at a kernel's trap, before the runtime can end the process with status 1.
[[ $expected:$status != 1:134 || $output != *HSA_STATUS_ERROR_EXCEPTION* ]] || status=1
if [ "$status" -ne "${expected:-0}" ]; then
  echo "the status is $status, not ${expected:-0}"
  exit 1
fi
if grep -q "// $name:" "$source"; then
  "$filecheck" --check-prefix="$name" --implicit-check-not=libtarget: "$source" <<<"$output"
else
  [ -z "$output" ]
fi
