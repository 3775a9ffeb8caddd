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
expect 1 'name a program' "$tgt" run
expect 0 '--offload-arch=sm_80 .*--offload-arch=gfx90a ' "$tgt" flags 'Host, SM_80 ,GFX90A'
expect 0 'compile' "$tgt" --help

clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu "$source/examples/openmp/dot.c" -o dot
expect 0 'which is right' "$tgt" run -- ./dot
expect 0 '^libtarget: info: launching' \
  env LD_LIBRARY_PATH="$prefix/lib/libtarget/compat" LIBOMPTARGET_INFO=0x10 ./dot

clang-22 -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu "$source/examples/openmp/dot.c" -o pinned \
  -Wl,--disable-new-dtags,-rpath,"$(clang-22 -print-resource-dir)/../.."
expect 0 '^libtarget: info: launching' env LIBOMPTARGET_INFO=0x10 "$tgt" run -- ./pinned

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
