# The same programs on the simulated drivers.

get_target_property(runtime tgt_device_runtime FILES)

# add_gpu_programs(VARIANT GPUS gpu... FLAGS flag... PROGRAMS stem...)
function(add_gpu_programs variant)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "GPUS;FLAGS;PROGRAMS")
  set(chosen "")
  foreach(gpu IN LISTS given_GPUS)
    if(gpu IN_LIST gpus)
      list(APPEND chosen ${gpu})
    endif()
  endforeach()
  if(NOT chosen)
    return()
  endif()

  # Rewritten only when it changes, since a new `tgt` is no reason to build the programs again.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/gpu-${variant}")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${folder}/flags.new" BYPRODUCTS "${folder}/flags"
    COMMAND tgt flags --fortran --keep-ir ${chosen} > "${folder}/flags.new"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${folder}/flags.new" "${folder}/flags"
    DEPENDS tgt tgt_device_runtime VERBATIM)
  set_property(DIRECTORY APPEND PROPERTY programs "${folder}/flags.new")

  foreach(stem IN LISTS given_PROGRAMS)
    set(program "${folder}/${stem}")
    add_custom_command(OUTPUT "${program}"
      COMMAND "${TGT_FLANG_22}" "@${folder}/flags" ${given_FLAGS} -fopenmp-version=52 -cpp
        -DFOR_GPUS -J "${folder}" "${here}/${stem}.f90" checks.o -o "${program}"
      DEPENDS ${stem}.f90 "${CMAKE_CURRENT_BINARY_DIR}/checks.o" "${folder}/flags" ${runtime}
      COMMENT "Building ${stem}.f90 for GPUs (${variant})" VERBATIM)
    set_property(DIRECTORY APPEND PROPERTY programs "${program}")
    foreach(gpu IN LISTS chosen)
      add_test_on_simulated(fortran.${stem}.${variant}.${gpu} ${gpu}
        "${here}/run_cases.sh" "${here}/${stem}.f90" "${program}")
      if(stem STREQUAL serial_code)
        add_test_on_simulated(fortran.stop.${variant}.${gpu} ${gpu} bash -c
          [[! output=$("$0" stop 2>&1) && grep 'ERROR STOP: no convergence' <<<"$output"]]
          "${program}")
      endif()
    endforeach()
  endforeach()
endfunction()

# Each level has one size of AMD's waves, to keep the build short.
add_gpu_programs(O0 GPUS sm_80 gfx1030 FLAGS -O0 -g PROGRAMS data serial_code teams)
add_gpu_programs(O2 GPUS sm_80 gfx90a FLAGS -O2 PROGRAMS data serial_code teams)
add_gpu_programs(nvidia GPUS sm_80 FLAGS -O2 PROGRAMS tasks)
