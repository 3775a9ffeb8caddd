# shellcheck shell=bash

# expect STATUS PATTERN COMMAND...: the command ends with STATUS and prints a line that matches.
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  [ "$status" -eq "$1" ] && grep -qE -e "$2" <<<"$output" && return
  printf '%s\n' "from: ${*:3}" "expected status $1 and /$2/, but got $status and:" "$output"
  exit 1
}
