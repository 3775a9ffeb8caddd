#!/usr/bin/env bash
# Tests and measures libtarget on this machine's GPUs, and prints a report. It needs their driver,
# and no compiler or toolkit.
#
#   run.sh [--brief]     --brief runs few of the OpenMP programs, and a short, rough benchmark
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

# Each case's status is checked, but not what it prints, which takes LLVM's FileCheck.
test_device_runtime() {
  local source program start=''
  # Code for sm_80 runs on every sm_8x.
  if ! grep -qsEf <(sed 's/^\(sm_.*\).$/\1./; s/.*/architecture +&\\b/' "$here/openmp/architectures") <<<"$info"; then
    summary+=("OpenMP programs: skipped, since TGT_PROGRAM_GPUS did not list this GPU")
    return
  fi
  # The linker cannot size the stack of a kernel with tasks or recursion.
  local -x LIBOMPTARGET_STACK_SIZE=${LIBOMPTARGET_STACK_SIZE:-8K}
  [ "${1:-}" != --brief ] || start=gpu_library
  for source in "$here/openmp/$start"*.c*; do
    for program in "${source%.*}"-O?; do
      if [[ $program == */unified_memory-* ]] &&
        CASE=close_makes_a_copy "$program" 2>&1 | grep -q 'cannot reach host memory'; then
        summary+=("OpenMP program ${program##*/}: skipped, since this GPU cannot reach host memory")
        continue
      fi
      step "OpenMP program ${program##*/}" "$here/openmp/run_cases.sh" true "$source" "$program"
    done
  done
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
  test_device_runtime "$@"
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
