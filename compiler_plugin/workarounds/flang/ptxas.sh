#!/bin/sh
# Stands in for ptxas while flang compiles a source file.
#
# The device runtime is linked as bitcode, but flang 22 has no -foffload-lto and always assembles
# for NVIDIA. So the compiler's plugin leaves the bitcode in the PTX, and this takes it out as the
# object. The link runs the real ptxas.
set -eu
while [ $# -gt 0 ]; do
  case $1 in
  --output-file) output=$2 && shift ;;
  *.s) input=$1 ;;
  esac
  shift
done
mark='// libtarget bitcode '
if ! grep -q "^$mark" "$input"; then
  echo "libtarget: error: $input was not compiled with all that 'tgt flags --fortran' prints" >&2
  exit 1
fi
sed -n "s|^$mark||p" "$input" | base64 --decode >"$output"
