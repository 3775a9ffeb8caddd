# shellcheck shell=bash disable=SC2034
# Sourced by each test, whose arguments are PREFIX SOURCE_DIR BUILD_DIR C_COMPILER. Leaves it in an
# empty folder outside the checkout.

prefix=$1 source=$2 build=$3 cc=$4
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# expect STATUS PATTERN COMMAND...: the command ends with STATUS and prints a line that matches.
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [ "$status" -eq "$1" ] && grep -qE -e "$2" <<<"$output" && return
  printf '%s\n' "from: ${*:3}" "expected status $1 and /$2/, but got $status and:" "$output"
  exit 1
}

# shown PAGE LANGUAGE PATTERN: the blocks of code in a page of the manual that match.
shown() {
  awk -v fence='```' -v language="$2" -v pattern="$3" '
    $0 == fence { if (on && block ~ pattern) { printf "%s", block; found = 1 }; on = 0 }
    on { block = block $0 "\n" }
    $0 == fence language { on = 1; block = "" }
    END { exit !found }' "$source/docs/$1"
}

# build_saxpy CMAKE_OPTION...: builds the example with the commands on the standard input, and runs it.
build_saxpy() {
  cp "$source"/examples/saxpy/*.c .
  { printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(consumer C)' && cat; } >CMakeLists.txt
  cmake -S . -B consumer -G Ninja -DCMAKE_C_COMPILER="$cc" "$@"
  cmake --build consumer --target saxpy
  expect_saxpy consumer/saxpy
}

expect_saxpy() { expect 0 '1000000 of 1000000 results are right' "$@"; }
