#!/usr/bin/env bash
# usage: locals_test.sh CLANG TGT GPU...
#
# Even in unoptimised code, a local variable that no other thread reaches stays on the stack. With a
# malloc for each of a GPU's threads, the heap would run out.
set -euo pipefail
clang=$1 tgt=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cat >view.h <<'C'
#pragma omp begin declare target
struct View {
  View(int *values) : values(values) {}
  virtual int first() const { return values[0]; }
  int *values;
};
void fill(int *values, int count);
#pragma omp end declare target
C
cat >view.cpp <<'C'
#include "view.h"
void fill(int *values, int count) {
  for (int i = 0; i < count; ++i)
    values[i] = i;
}
C
cat >loop.cpp <<'C'
#include "view.h"
static int first_of(const View &view) { return view.first(); }
static int work(int index) {
  int values[32];
  fill(values, 32);
  const auto at = [&](int offset) { return values[(index + offset) % 32]; };
  return first_of(View(values)) + at(1);
}
long total(int n) {
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i)
    sum += work(i);
  return sum;
}
C
"$tgt" flags "${@:3}" >options
"$clang" --driver-mode=g++ -O0 -fno-rtti @options -fPIC -shared loop.cpp view.cpp -o loop.so \
  -Wl,--save-temps
for image in *.precodegen.bc; do
  "$clang" -w -S -emit-llvm -Xclang -disable-llvm-passes "$image" -o image.ll
  grep -q 'alloca \[128 x i8\]' image.ll
  if grep -E 'call .*@(malloc|__kmpc_alloc_shared)' image.ll; then
    echo "these are left in $image"
    exit 1
  fi
done
