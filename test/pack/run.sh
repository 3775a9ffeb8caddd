#!/usr/bin/env bash
# Tests and measures libtarget on this machine's GPUs, and prints a report. It needs their driver,
# and no compiler or toolkit.
#
#   run.sh [--brief]     --brief makes the benchmark short, and its figures rough
#
# The status is 0 if all passed, 1 if something failed, and 2 if there is no GPU.
set -u
here=$(cd "$(dirname "$0")" && pwd)
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
summary=()
status=0

# step TITLE COMMAND...
step() {
  local title=$1 outcome=passed
  shift
  printf '\n== %s\n' "$title"
  timeout 300 "$@" 2>&1 || {
    outcome="FAILED with status $?"
    status=1
  }
  summary+=("$title: $outcome")
}

info=$("$here/bin/tgt" info 2>&1)
printf '%s\n%s\n' "$(uname -srm)" "$info"
mapfile -t gpus < <(sed -nE 's/^plugin (cuda|amd): [0-9]+ device.*/\1/p' <<<"$info")

step "conformance on host" env PLUGIN=host "$here/bin/conformance"
for plugin in "${gpus[@]}"; do
  step "conformance on $plugin" env PLUGIN="$plugin" "$here/bin/conformance"
  step "benchmark on $plugin" "$here/bin/driver_benchmark" "$plugin" "$here/images" "$@"
done
if [ ${#gpus[@]} -ne 0 ]; then
  step "OpenMP on every GPU" env OMP_TARGET_OFFLOAD=mandatory "$here/bin/openmp_saxpy"
fi

printf '\n== Summary\n'
printf '%s\n' "${summary[@]}"
if [ ${#gpus[@]} -eq 0 ]; then
  echo "No GPU was found; the plugins' lines at the top say why."
  exit $((status == 0 ? 2 : status))
fi
if grep -qi simulated <<<"$info"; then
  echo "These devices are simulated: nothing ran on a GPU, and the timings mean nothing."
fi
exit $status
