#!/usr/bin/env bash
# The example plugin, built out of the tree, passes the conformance suite.
set -euo pipefail
# shellcheck source=test/install/common.sh
. "$(dirname "$0")/common.sh"

cp -r "$source/examples/plugin" .
cmake -S plugin -B serial -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_C_COMPILER=gcc \
  -DCMAKE_C_FLAGS="-Wall -Werror"
cmake --build serial

export TGT_PLUGINS=$scratch/serial/libserial.so
expect 0 '^plugin serial: 1 device$' "$prefix/bin/tgt" info
expect 0 'test cases: +([1-9][0-9]*) \| +\1 passed' env PLUGIN=serial "$build/test/conformance/conformance"
