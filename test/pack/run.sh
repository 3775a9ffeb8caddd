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

# unpack FOLDER TITLE VARIABLE: fails if the folder's programs are not for this machine.
unpack() {
  if [ ! -f "$here/$1.tar.gz" ]; then
    summary+=("$2: skipped, since the pack was built without them")
    return 1
  fi
  if ! { mkdir "$unpacked/$1" && tar -xzf "$here/$1.tar.gz" -C "$unpacked/$1"; }; then
    summary+=("$2: FAILED to unpack into $unpacked; set TMPDIR")
    status=1
    return 1
  fi
  # Code for sm_80 runs on every sm_8x.
  if ! grep -qEf <(sed 's/^\(sm_.*\).$/\1./; s/.*/architecture +&\\b/' "$unpacked/$1/architectures") <<<"$info"; then
    summary+=("$2: skipped, since $3 did not list this GPU")
    return 1
  fi
}

# Each case's status is checked, but not what it prints, which takes LLVM's FileCheck.
test_device_runtime() {
  local source program start=''
  unpack openmp "OpenMP programs" TGT_PROGRAM_GPUS || return
  [ "${1:-}" != --brief ] || start=gpu_library
  for source in "$unpacked/openmp/$start"*.c*; do
    for program in "${source%.*}"-O?; do
      if [[ $program == */unified_memory-* ]] &&
        CASE=close_makes_a_copy "$program" 2>&1 | grep -q 'cannot reach host memory'; then
        summary+=("OpenMP program ${program##*/}: skipped, since this GPU cannot reach host memory")
        continue
      fi
      step "OpenMP program ${program##*/}" "$unpacked/openmp/run_cases.sh" true "$source" "$program"
    done
  done
}

test_fortran() {
  local program start=''
  unpack fortran "Fortran programs" TGT_FORTRAN_GPUS || return
  [ "${1:-}" != --brief ] || start=two_files
  for program in "$unpacked/fortran/$start"*-*; do
    if [[ $program == *-nvidia && ${gpus[0]} != cuda ]]; then
      summary+=("Fortran program ${program##*/}: skipped, since flang cannot compile it for AMD")
      continue
    fi
    step "Fortran program ${program##*/}" "$unpacked/fortran/run_cases.sh" "${program%-*}.f90" "$program"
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
  unpacked=$(mktemp -d) || exit 1
  trap 'rm -rf "$unpacked"' EXIT
  test_device_runtime "$@"
  test_fortran "$@"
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
