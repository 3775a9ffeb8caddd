#!/usr/bin/env bash
# usage: package_test.sh PREFIX SOURCE_DIR C_COMPILER
# Builds the saxpy example against the installed prefix, through CMake and through pkg-config.
set -euo pipefail
prefix=$1 source=$2 cc=$3
# shellcheck source=test/install/expect.sh
. "$source/test/install/expect.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$source"/examples/saxpy/*.c .

cat >CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.25)
project(consumer C)
find_package(libtarget REQUIRED)
add_executable(saxpy main.c)
tgt_add_kernels(saxpy kernel.c)
get_target_property(codegen libtarget::codegen LOCATION)
CMAKE
cmake -S . -B build -G Ninja -DCMAKE_C_COMPILER="$cc" -DCMAKE_PREFIX_PATH="$prefix"
cmake --build build
expect 0 '1000000 of 1000000 results are right' build/saxpy

"$prefix/bin/tgt" compile kernel.c -o kernel.o
# shellcheck disable=SC2162 # pkg-config escapes spaces with a backslash.
read -a flags < <(PKG_CONFIG_PATH="$prefix/lib/pkgconfig" pkg-config --cflags --libs libtarget)
"$cc" main.c kernel.o "${flags[@]}" -Wl,-rpath,"$prefix/lib" -o saxpy
expect 0 '1000000 of 1000000 results are right' ./saxpy
expect 1 '^0$' grep -cE 'libomp|libLLVM|libstdc' < <(ldd ./saxpy)
