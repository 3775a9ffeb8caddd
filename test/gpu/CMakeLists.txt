# The GPU plugins on the simulated drivers: `ctest -L cuda` and `ctest -L amd`.

set(architecture_for_cuda sm_80)
set(architecture_for_amd gfx90a)
set(triple_for_cuda --target=nvptx64-nvidia-cuda -march=sm_80 -ffreestanding)
set(triple_for_amd --target=amdgcn-amd-amdhsa -mcpu=gfx90a -ffreestanding)
set(old_version_of_cuda 11060)
set(old_version_of_amd 60300000)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY .)
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

add_executable(gpu_tests calls_test.cpp failures_test.cpp foreign_test.cpp graphs_test.cpp
  properties_test.cpp regions_test.cpp simulated_driver.cpp ../api/hand_built_module.cpp)
target_link_libraries(gpu_tests PRIVATE
  conformance_support conformance_kernels tgt_allocation_counter ${CMAKE_DL_LIBS})
tgt_add_kernels(gpu_tests hungry_kernels.c TARGETS sm_80 gfx90a OPTIONS --keep-ir)
target_compile_definitions(gpu_tests PRIVATE
  "IMAGE_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"" "TEST_IMAGE=\"\"")

# add_test_image(PLUGIN NAME SOURCE [clang flag...]) makes what `built_image(NAME)` reads.
function(add_test_image plugin name source)
  tgt_add_image(${name}.${plugin} ${architecture_for_${plugin}} "${source}" ${ARGN})
  target_sources(gpu_tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}.${plugin}")
endfunction()

# add_simulated_test(PLUGIN NAME command...)
function(add_simulated_test plugin name)
  add_test(NAME ${plugin}.${name} COMMAND ${ARGN})
  set_tests_properties(${plugin}.${name} PROPERTIES
    LABELS ${plugin} FAIL_REGULAR_EXPRESSION "test cases: +0 \\|"
    ENVIRONMENT "PLUGIN=${plugin};${on_simulators}")
endfunction()

# The case must fail on a driver that cheats in this way, or it proves nothing on an honest one.
function(add_sabotage plugin mode case)
  add_simulated_test(${plugin} sabotage.${mode} conformance "--test-case=${case}")
  set_property(TEST ${plugin}.sabotage.${mode} APPEND PROPERTY ENVIRONMENT GPUSIM_SABOTAGE=${mode})
  set_tests_properties(${plugin}.sabotage.${mode} PROPERTIES
    PASS_REGULAR_EXPRESSION "test cases: +1 \\| +0 passed \\| +1 failed")
endfunction()

# Each CASE of NAME.c becomes a test. With WITH_DEVICE_RUNTIME, it is built with `tgt flags`.
function(add_openmp_cases plugin name)
  set(source "${here}/${name}.c")
  set(program "${CMAKE_CURRENT_BINARY_DIR}/${name}-${plugin}")
  if(WITH_DEVICE_RUNTIME IN_LIST ARGN)
    tgt_add_program_with_flags(${name}-${plugin} "${source}" GPUS ${architecture_for_${plugin}})
  else()
    tgt_add_openmp_image(${name}.${plugin} ${architecture_for_${plugin}} "${source}")
    tgt_add_openmp_program(${name}-${plugin} "${source}" ${name}.${plugin})
  endif()
  target_sources(gpu_tests PRIVATE "${program}")

  tgt_read_cases(cases "${source}" CASE)
  foreach(case IN LISTS cases)
    add_simulated_test(${plugin} openmp.${case} "${here}/../programs/run_case.sh"
      "${TGT_FILECHECK}" $<TARGET_FILE:tgt> "${source}" ${case} "${program}")
  endforeach()
endfunction()

foreach(plugin cuda amd)
  if(NOT plugin IN_LIST simulated_plugins)
    tgt_add_skipped_test(${plugin} ${plugin}
      "the ${plugin} plugin or its simulator was left out, for want of the vendor's headers")
    continue()
  endif()
  add_test_image(${plugin} kernels "${here}/../conformance/kernels.c")
  add_test_image(${plugin} failing_kernel "${here}/../conformance/failing_kernel.c")
  add_test_image(${plugin} regions "${here}/regions.c" ${triple_for_${plugin}})
  add_test_image(${plugin} regions_with_rpc "${here}/regions.c" ${triple_for_${plugin}} -DNEEDS_RPC)
  add_openmp_cases(${plugin} openmp)
  add_openmp_cases(${plugin} openmp_nowait)
  get_property(gpus_of_programs GLOBAL PROPERTY TGT_GPUS_OF_PROGRAMS)
  if(${architecture_for_${plugin}} IN_LIST gpus_of_programs)
    add_openmp_cases(${plugin} openmp_calls WITH_DEVICE_RUNTIME)
    add_openmp_cases(${plugin} openmp_chains WITH_DEVICE_RUNTIME)
  else()
    tgt_add_skipped_test(${plugin}.openmp_calls ${plugin}
      "no OpenMP programs are built for ${architecture_for_${plugin}}")
  endif()

  add_simulated_test(${plugin} info tgt info)
  set_tests_properties(${plugin}.info PROPERTIES
    PASS_REGULAR_EXPRESSION "plugin ${plugin}: 2 devices.*${architecture_for_${plugin}}")
  add_simulated_test(${plugin} conformance conformance)
  add_simulated_test(${plugin} conformance_on_other_devices conformance)
  set_property(TEST ${plugin}.conformance_on_other_devices APPEND PROPERTY ENVIRONMENT GPUSIM_SEED=2
    GPUSIM_CUDA_DEVICES=sm_120,sm_86 GPUSIM_AMD_DEVICES=gfx90a:sramecc-:xnack+)
  foreach(file calls failures foreign graphs properties regions)
    add_simulated_test(${plugin} ${file} gpu_tests "--source-file=*/${file}_test.cpp"
      "--test-suite-exclude=in children,old drivers")
  endforeach()
  add_simulated_test(${plugin} refusals gpu_tests "--test-suite=in children")
  add_simulated_test(${plugin} graphs_on_an_old_driver gpu_tests "--test-suite=old drivers")
  set_property(TEST ${plugin}.graphs_on_an_old_driver APPEND PROPERTY ENVIRONMENT
    GPUSIM_DRIVER_VERSION=${old_version_of_${plugin}})
  add_sabotage(${plugin} drop-stream-wait "events order the work of two streams")
  add_sabotage(${plugin} early-event "many small uploads each keep their own data")
  add_sabotage(${plugin} shift-argument "arguments of every size arrive*")
endforeach()

if(cuda IN_LIST simulated_plugins)
  add_custom_command(OUTPUT failing_kernel_as_ptx.cuda
    COMMAND libtarget::tgt-codegen compile "${here}/../conformance/failing_kernel.c" --target sm_80
      --emit-image --keep-ir --no-cubin -o failing_kernel_as_ptx.cuda
    DEPENDS ../conformance/failing_kernel.c libtarget::tgt-codegen libtarget::codegen VERBATIM)
  target_sources(gpu_tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/failing_kernel_as_ptx.cuda")
endif()

if(NOT amd IN_LIST simulated_plugins)
  return()
endif()

# With this version first in the process, the plugin takes it over the newest.
foreach(version 5 6)
  add_simulated_test(amd hip${version} conformance "--source-file=*/work_test.cpp")
  set_property(TEST amd.hip${version} APPEND PROPERTY ENVIRONMENT
    LD_PRELOAD=libamdhip64.so.${version})
endforeach()

# Here the runtime loads HIP 6 itself, from a folder that has no other.
if(gfx90a IN_LIST gpus_of_programs)
  set(only_hip6 "${CMAKE_CURRENT_BINARY_DIR}/only_hip6")
  file(MAKE_DIRECTORY "${only_hip6}")
  file(CREATE_LINK ../../simulators/libamdhip64.so.6 "${only_hip6}/libamdhip64.so.7" SYMBOLIC)
  add_simulated_test(amd hip6.exit env "LD_LIBRARY_PATH=${only_hip6}"
    CASE=a_helper_thread_may_be_the_first_to_use_the_driver OMP_TARGET_OFFLOAD=mandatory
    "${CMAKE_CURRENT_BINARY_DIR}/openmp_chains-amd")
endif()

# A stack that HIP cannot give is a warning, and kernels still run.
function(add_stack_warning name reason)
  add_simulated_test(amd stack.${name} conformance "--test-case=arguments of every size arrive*")
  set_property(TEST amd.stack.${name} APPEND PROPERTY ENVIRONMENT LIBOMPTARGET_STACK_SIZE=1M ${ARGN})
  set_tests_properties(amd.stack.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "warning: LIBOMPTARGET_STACK_SIZE is ignored on AMD: ${reason}.*SUCCESS")
endfunction()
add_stack_warning(refused "hipDeviceSetLimit failed: hipErrorInvalidValue")
add_stack_warning(old_hip "this HIP lacks hipDeviceSetLimit" LD_PRELOAD=libamdhip64.so.5)
