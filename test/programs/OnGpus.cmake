# The programs that make sense on a GPU, built with `tgt flags` and run on the simulated drivers.
# Sets the global properties TGT_GPU_PROGRAMS, to what the GPU pack needs to run them,
# TGT_GPUS_OF_PROGRAMS and TGT_SIMULATED_GPUS_OF_PROGRAMS.

set(TGT_PROGRAM_GPUS sm_80 sm_90 gfx90a gfx1030
  CACHE STRING "What the OpenMP test programs are compiled for. Each adds half a minute.")

get_property(plugins GLOBAL PROPERTY TGT_GPU_PLUGINS)
find_program(TGT_NVLINK nvlink HINTS /usr/local/cuda/bin)
find_file(TGT_OCML amdgcn/bitcode/ocml.bc HINTS ENV ROCM_PATH /opt/rocm /usr/lib/x86_64-linux-gnu)
set(gpus ${TGT_PROGRAM_GPUS})
# Warps of 32 on both drivers, and of 64.
set(simulated sm_80 gfx90a gfx1030)
set(with_unified_memory_sm_80 sm_80:hmm)
set(with_unified_memory_gfx90a gfx90a:xnack+)

# add_test_on_simulated(NAME DEVICE COMMAND...): the name starts with the plugin's, which is its label.
function(add_test_on_simulated name device)
  set(plugin amd)
  set(devices GPUSIM_CUDA_DEVICES= GPUSIM_AMD_DEVICES=${device},${device} GPUSIM_PCIE_ATOMICS=0)
  if(device MATCHES "^sm_")
    set(plugin cuda)
    set(devices GPUSIM_AMD_DEVICES= GPUSIM_CUDA_DEVICES=${device},${device})
  endif()
  add_test(NAME ${plugin}.${name} COMMAND ${ARGN})
  set_tests_properties(${plugin}.${name} PROPERTIES LABELS ${plugin}
    ENVIRONMENT "${devices};${on_simulators}")
endfunction()

macro(leave_out plugin prefix reason)
  list(FILTER gpus EXCLUDE REGEX "^${prefix}")
  add_test(NAME ${plugin}.programs COMMAND "${CMAKE_COMMAND}" -E echo "skipped: ${reason}")
  set_tests_properties(${plugin}.programs PROPERTIES
    LABELS ${plugin} SKIP_REGULAR_EXPRESSION "skipped: ")
endmacro()
if(NOT (cuda IN_LIST plugins AND TARGET tgt_simulated_cuda AND TGT_NVLINK))
  leave_out(cuda sm_ "OpenMP programs for NVIDIA need the CUDA Toolkit")
endif()
if(NOT (amd IN_LIST plugins AND TARGET tgt_simulated_hip7 AND TGT_OCML))
  leave_out(amd gfx "OpenMP programs for AMD need HIP's headers and rocm-device-libs")
endif()
if(NOT gpus)
  return()
endif()

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(folder "${CMAKE_CURRENT_BINARY_DIR}/gpu")
file(MAKE_DIRECTORY "${folder}")
list(JOIN gpus "\n" lines)
file(CONFIGURE OUTPUT "${folder}/architectures" CONTENT "${lines}\n")
set(packed "${folder}/architectures" "${here}/run_case.sh" "${here}/run_cases.sh")

# Rewritten only when it changes, since a new `tgt` is no reason to build all these again.
add_custom_command(OUTPUT gpu/flags.new BYPRODUCTS gpu/flags
  COMMAND tgt flags --keep-ir ${gpus} > gpu/flags.new
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different gpu/flags.new gpu/flags
  DEPENDS tgt tgt_device_runtime VERBATIM)
get_target_property(runtime tgt_device_runtime FILES)

# The tasks and recursion are there on purpose, and each would get this warning.
set(quiet_nvlink -Xoffload-linker-nvptx64-nvidia-cuda --suppress-stack-size-warning)
tgt_flags_for_ptx(with_ptx ${gpus})
set(flags_for_O0 -O0 -g)
set(flags_for_O2 -O2)
foreach(source gpu_library.cpp gpu_locks.c gpu_loops.c gpu_output.cpp gpu_parallel.c
               gpu_reductions.cpp gpu_sharing.cpp gpu_stdio.c gpu_strides.cpp gpu_tasks.c
               mappers.c maps.c objects.cpp routines.c unified_memory.c updates.c variables.c)
  cmake_path(GET source STEM stem)
  set(compiler "${TGT_CLANG_22}")
  if(source MATCHES "\\.cpp$")
    list(APPEND compiler --driver-mode=g++)
  endif()
  # For the host's version of its wide atomics. A machine with a GPU may lack the shared library.
  set(libraries "")
  if(stem STREQUAL gpu_parallel)
    set(libraries -l:libatomic.a)
  endif()
  list(APPEND packed "${here}/${source}")
  foreach(level O0 O2)
    set(program "${folder}/${stem}-${level}")
    add_custom_command(OUTPUT "${program}"
      COMMAND ${compiler} ${flags} ${flags_for_${level}} -DFOR_GPUS -fopenmp-version=52
        -fopenmp-extensions @gpu/flags "${here}/${source}" -o "${program}" -lm ${libraries}
        -Qunused-arguments ${quiet_nvlink} ${with_ptx}
      DEPENDS ${source} cases.h gpu_cases.h loop_cases.h gpu/flags ${runtime}
      COMMENT "Building ${source} for GPUs at -${level}" VERBATIM)
    list(APPEND packed "${program}")

    foreach(gpu IN LISTS simulated)
      if(NOT gpu IN_LIST gpus)
        continue()
      endif()
      set(device ${gpu})
      if(stem STREQUAL unified_memory)
        set(device ${with_unified_memory_${gpu}})
      endif()
      if(device)
        add_test_on_simulated(programs.${stem}.${level}.${gpu} ${device}
          "${here}/run_cases.sh" "${TGT_FILECHECK}" "${here}/${source}" "${program}")
      endif()
      # Once more without the pool, in which an overrun can land in a neighbour that is in use.
      if(device AND level STREQUAL O2 AND gpu STREQUAL sm_80)
        add_test_on_simulated(programs.${stem}.unpooled ${device}
          "${CMAKE_COMMAND}" -E env LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0
          "${here}/run_cases.sh" "${TGT_FILECHECK}" "${here}/${source}" "${program}")
      endif()
    endforeach()
  endforeach()
endforeach()

# These are slow to compile, so they are built for one GPU of each vendor, and only unoptimised, which
# leaves most to the libraries. Those are optimised whatever the program is.
set(one_of_each_vendor ${gpus})
list(FILTER one_of_each_vendor INCLUDE REGEX "^(sm_80|gfx90a)$")
set(library_programs "")
if(one_of_each_vendor)
  add_custom_command(OUTPUT gpu/library_flags.new BYPRODUCTS gpu/library_flags
    COMMAND tgt flags --keep-ir ${one_of_each_vendor} > gpu/library_flags.new
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different gpu/library_flags.new gpu/library_flags
    DEPENDS tgt tgt_device_runtime VERBATIM)
  set(flags_for_gpu_libstdcxx --driver-mode=g++ -Wno-openmp-target-exception)
  foreach(source gpu_libc.c gpu_libstdcxx.cpp)
    cmake_path(GET source STEM stem)
    add_custom_command(OUTPUT "${folder}/${stem}"
      COMMAND "${TGT_CLANG_22}" ${flags} -O0 ${flags_for_${stem}} @gpu/library_flags
        "${here}/${source}" -o "${folder}/${stem}" -lm -Qunused-arguments ${quiet_nvlink}
      DEPENDS ${source} cases.h on_both.h gpu/library_flags ${runtime}
      COMMENT "Building ${source} for GPUs" VERBATIM)
    list(APPEND library_programs gpu/library_flags.new "${folder}/${stem}")
    foreach(gpu IN LISTS one_of_each_vendor)
      add_test_on_simulated(programs.${stem}.${gpu} ${gpu}
        "${here}/run_cases.sh" "${TGT_FILECHECK}" "${here}/${source}" "${folder}/${stem}")
    endforeach()
  endforeach()
endif()

add_custom_target(gpu_programs ALL DEPENDS gpu/flags.new ${packed} ${library_programs})
set_property(GLOBAL PROPERTY TGT_GPU_PROGRAMS ${packed})
set_property(GLOBAL PROPERTY TGT_GPUS_OF_PROGRAMS ${gpus})
set_property(GLOBAL PROPERTY TGT_SIMULATED_GPUS_OF_PROGRAMS ${simulated})

foreach(subject inlining locals)
  add_test(NAME device_runtime.${subject}
    COMMAND "${here}/${subject}_test.sh" "${TGT_CLANG_22}" $<TARGET_FILE:tgt> ${gpus})
  set_tests_properties(device_runtime.${subject} PROPERTIES LABELS "cuda;amd")
endforeach()

if(one_of_each_vendor)
  add_test(NAME device_runtime.loop_shapes COMMAND "${here}/loop_shapes_test.sh" "${TGT_FILECHECK}"
    "${here}/loop_shapes.c" "${TGT_CLANG_22}" $<TARGET_FILE:tgt> ${one_of_each_vendor})
  set_tests_properties(device_runtime.loop_shapes PROPERTIES LABELS "cuda;amd")
endif()

if(gfx90a IN_LIST gpus)
  add_test_on_simulated(machine_code gfx90a
    "${here}/machine_code_test.sh" "${TGT_CLANG_22}" $<TARGET_FILE:tgt> "${TGT_FILECHECK}")
  # Raising the setting further would not help, so the user is told before HIP aborts.
  add_test_on_simulated(stack.cut_by_hip6 gfx90a
    bash -c [[! "$@"]] -- env LD_PRELOAD=libamdhip64.so.6
    LIBOMPTARGET_STACK_SIZE=100K CASE=the_stack_grows_on_request "${folder}/gpu_tasks-O2")
  set_tests_properties(amd.stack.cut_by_hip6 PROPERTIES
    PASS_REGULAR_EXPRESSION "is cut to 16 KiB on AMD.*a thread's stack has overflowed.*aborting")
endif()
