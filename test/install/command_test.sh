#!/usr/bin/env bash
# The installed `tgt`, from a prefix that has been moved.
set -euo pipefail
# shellcheck source=test/install/common.sh
. "$(dirname "$0")/common.sh"
tgt=$prefix/bin/tgt

expect 0 '^plugin host: 1 device$' "$tgt" info
expect 0 '^  device 2: ' env TGT_HOST_DEVICES=3 "$tgt" info
expect 0 '^plugin host: no device: TGT_HOST_DEVICES is 0$' env TGT_HOST_DEVICES=0 "$tgt" info
expect 0 '^plugin absent.so: no device: .*No such file' env TGT_PLUGINS=absent.so "$tgt" info
expect 0 'no device: it does not export tgt_get_plugin' env TGT_PLUGINS=libm.so.6 "$tgt" info
cat >old.c <<'C'
#include <libtarget/plugin.h>
static const tgt_plugin table = {sizeof table, VERSION, "old"};
const tgt_plugin *tgt_get_plugin(void) { return &table; }
C
"$cc" -shared -fPIC -I"$prefix/include" -DVERSION=99 old.c -o future.so
"$cc" -shared -fPIC -I"$prefix/include" -DVERSION=TGT_PLUGIN_VERSION old.c -o empty.so
expect 0 'its ABI version is 99' env TGT_PLUGINS=./future.so "$tgt" info
expect 0 "its table lacks 'last_error'" env TGT_PLUGINS=./empty.so "$tgt" info

# A host device has a thread for each processor that the process may use.
first_processor=$(taskset --cpu-list --pid $$ | sed 's/.*: //; s/[,-].*//')
expect 0 'compute units  1$' taskset --cpu-list "$first_processor" "$tgt" info

expect 0 "^$prefix/lib/libtarget/compat:/mine\$" \
  env LD_LIBRARY_PATH=/mine "$tgt" run -- printenv LD_LIBRARY_PATH
expect 0 '^--help\|--\|a b\|$' "$tgt" run printf '%s|' --help -- 'a b'
expect 7 '^bye$' "$tgt" run -- sh -c 'echo bye; exit 7'
expect 127 "cannot run './absent': No such file" "$tgt" run -- ./absent
expect 126 "cannot run './old.c': Permission denied" "$tgt" run -- ./old.c
expect 2 '^tgt: error: name a program' "$tgt" run
expect 2 '^tgt: error: name a command' "$tgt"
for words in launch 'info --all' 'info flags host' flags 'run --json' 'run --trace -- true'; do
  # shellcheck disable=SC2086 # They are words.
  expect 2 '^tgt: error: ' "$tgt" $words
done
onto_full_disk() { "$@" >/dev/full; }
for words in info 'flags host' --help --version 'run --help'; do
  # shellcheck disable=SC2086
  expect 1 '^tgt: error: cannot write the standard output: No space' onto_full_disk "$tgt" $words
done
expect 0 '--offload-arch=sm_80 .*--offload-arch=gfx90a ' "$tgt" flags 'Host, SM_80 ,GFX90A'
expect 0 'compile' "$tgt" --help

clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu "$source/examples/openmp/dot.c" -o dot
expect 0 'which is right' "$tgt" run -- ./dot
expect 0 '^libtarget: info: launching' \
  env LD_LIBRARY_PATH="$prefix/lib/libtarget/compat" LIBOMPTARGET_INFO=0x10 ./dot
expect 0 '^1$' grep -c 'profile.*saved' < <(TGT_PROFILE_JSON=/dev/full "$tgt" run ./dot 2>&1)

# A slip destroys neither a program nor an old result.
cp dot kept
printf '#!/bin/sh\n' >script && chmod +x script
echo '{"old": 1}' >old.json && chmod +x old.json
expect 127 "cannot run 'input.dat'" "$tgt" run --profile --json ./dot input.dat
expect 1 "dot' is a program" "$tgt" run --trace ./dot true
expect 1 "script' is a program" "$tgt" run --json script true
expect 0 "'dot' is a program" env TGT_TRACE=dot "$tgt" run ./kept
expect 127 "cannot run './typo'" "$tgt" run --json old.json -- ./typo
expect 1 'cannot write' "$tgt" run --json old.json --trace absent/trace -- ./dot
cmp dot kept
expect 0 '^#!' cat script
expect 0 '"old"' cat old.json
"$tgt" run --json old.json true
expect 0 '^\{"version"' cat old.json

# run_as_if_for VERSION: a program that asks for the runtime of that version of LLVM.
run_as_if_for() {
  "$cc" -shared -xc /dev/null -Wl,-soname,"libomptarget.so.$1" -o named.so
  "$cc" -xc - -xnone -Wl,--no-as-needed named.so -o other <<<'
    #include <dlfcn.h>
    #include <stdio.h>
    int main(void) { return puts(dlsym(0, "tgt_launch") ? "on libtarget" : "elsewhere") < 0; }'
  "$tgt" run ./other
}
for version in 17 18.1; do
  expect 0 '^on libtarget$' run_as_if_for "$version"
done
expect 1 'needs libomptarget.so.99.1, a version that' run_as_if_for 99.1

clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu "$source/examples/openmp/dot.c" -o pinned \
  -Wl,--disable-new-dtags,-rpath,"$(clang-22 -print-resource-dir)/../.."
expect 0 '^libtarget: info: launching' env LIBOMPTARGET_INFO=0x10 "$tgt" run -- ./pinned

# clang leaves the architecture out of a linked image's container.
"$tgt" flags gfx902 >gpu_alone.flags
clang-22 @gpu_alone.flags "$source/examples/openmp/dot.c" -o gpu_alone
expect 1 'it has images for AMD gfx902\.$' env OMP_TARGET_OFFLOAD=mandatory ./gpu_alone

# Whatever a program imports from LLVM's runtime, it finds in ours, with the same version.
exports() { nm -D --defined-only "$1" | awk '/@@VERS1.0/ { print $3 }' | sort; }
llvm_runtime=$(ldd ./dot | awk '/libomptarget/ { print $3 }')
expect 0 '^81$' wc -l < <(exports "$llvm_runtime")
missing=$(comm -23 <(exports "$llvm_runtime") <(exports "$prefix/lib/libtarget.so"))
[ -z "$missing" ] || { echo "not exported: $missing"; exit 1; }
for hook in __tgt_get_num_devices tgt_pause_resource __tgt_get_mem_resources __tgt_omp_{alloc,free}; do
  expect 0 "^$hook@" exports "$prefix/lib/libtarget.so"
done
expect 1 '^0$' grep -c ' _Z' < <(nm -D --defined-only "$prefix/lib/libtarget.so")
