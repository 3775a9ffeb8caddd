# Tests of the simulators themselves, through the vendors' APIs.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
find_program(TGT_SIMULATOR_CLANG clang HINTS "${llvm_bin_dir}" NO_DEFAULT_PATH)
find_program(TGT_PTXAS ptxas HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
find_file(TGT_LIBDEVICE nvvm/libdevice/libdevice.10.bc
  HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda /opt/cuda)
find_file(TGT_OCML ocml.bc HINTS ENV ROCM_PATH /opt/rocm /usr/lib/x86_64-linux-gnu
  PATH_SUFFIXES amdgcn/bitcode)
if(TGT_BUILD_CODEGEN OR TARGET libtarget::tgt-codegen)
  set(has_codegen "${TGT_SIMULATOR_CLANG}")
endif()

add_library(tgt_simulator_tests OBJECT driver_test.cpp execution_test.cpp gpu.cpp)
target_link_libraries(tgt_simulator_tests PUBLIC tgt_test_main ${CMAKE_DL_LIBS})
target_compile_definitions(tgt_simulator_tests PRIVATE GPUSIM_IMAGES="${CMAKE_CURRENT_BINARY_DIR}")

# The remaining arguments go to `tgt compile`.
function(add_image name source architecture)
  add_custom_command(OUTPUT ${name}
    COMMAND libtarget::tgt-codegen compile ${source} -o ${name} --target ${architecture}
      --emit-image ${ARGN}
    DEPENDS ${source} maths.h libtarget::tgt-codegen VERBATIM)
  set(images ${images} ${name} PARENT_SCOPE)
endfunction()

# Compiles kernels.c for one GPU at an optimisation level.
function(add_native_image name architecture level)
  set(target --target=nvptx64-nvidia-cuda -march=${architecture} --cuda-feature=+ptx78)
  if(architecture MATCHES "^gfx")
    set(target --target=amdgcn-amd-amdhsa -mcpu=${architecture} -mcode-object-version=5)
  endif()
  add_custom_command(OUTPUT ${name}.bc
    COMMAND "${TGT_SIMULATOR_CLANG}" ${target} -O${level} -nogpulib -ffreestanding -fvisibility=hidden
      -emit-llvm -c "${CMAKE_CURRENT_SOURCE_DIR}/native/kernels.c" -o ${name}.bc
    DEPENDS native/kernels.c VERBATIM)
  add_image(${name} ${name}.bc ${architecture} -O${level} ${ARGN})
  set(images ${images} PARENT_SCOPE)
endfunction()

function(add_suite name label program suite missing)
  set(command ${program} --test-suite=${suite} --no-skip)
  if(missing)
    set(command "${CMAKE_COMMAND}" -E echo "Skipped: needs ${missing}")
  endif()
  add_test(NAME simulators.${name}.${suite} COMMAND ${command})
  set_tests_properties(simulators.${name}.${suite} PROPERTIES
    LABELS "${label};simulators" SKIP_REGULAR_EXPRESSION "Skipped: needs"
    FAIL_REGULAR_EXPRESSION "Status: FAILURE")
endfunction()

# Makes the program and its tests for tgt_simulated_NAME.
function(add_simulator_tests name label objects vendor_library)
  add_executable(simulated_${name}_test)
  target_link_libraries(simulated_${name}_test PRIVATE
    tgt_simulator_tests ${objects} tgt_simulated_${name})
  # An RPATH, unlike a RUNPATH, wins over a real driver on LD_LIBRARY_PATH.
  target_link_options(simulated_${name}_test PRIVATE LINKER:--disable-new-dtags)
  if(NOT has_codegen)
    set(for_kernels "the codegen library and clang")
  endif()
  set(for_libraries "${for_kernels}")
  if(NOT vendor_library)
    set(for_libraries "the vendor's device libraries")
  endif()
  add_suite(${name} ${label} simulated_${name}_test driver "")
  add_suite(${name} ${label} simulated_${name}_test exit "")
  add_suite(${name} ${label} simulated_${name}_test settings "")
  add_suite(${name} ${label} simulated_${name}_test kernels "${for_kernels}")
  add_suite(${name} ${label} simulated_${name}_test libraries "${for_libraries}")
  if(name MATCHES "^hip")
    add_suite(${name} ${label} simulated_${name}_test habits "${for_kernels}")
    # These look at what a fault leaves behind.
    set_tests_properties(simulators.${name}.kernels PROPERTIES
      ENVIRONMENT HIP_SKIP_ABORT_ON_GPU_ERROR=1)
  endif()
endfunction()

set(maths "${CMAKE_CURRENT_SOURCE_DIR}/maths.c")

if(TARGET tgt_simulated_cuda)
  add_library(tgt_simulated_cuda_tests OBJECT cuda_test.cpp)
  target_link_libraries(tgt_simulated_cuda_tests PRIVATE tgt_test_main tgt_simulated_cuda)
  add_simulator_tests(cuda cuda tgt_simulated_cuda_tests "${TGT_LIBDEVICE}")
  if(has_codegen)
    add_native_image(sm_80.O2.ptx sm_80 2 --keep-ir --no-cubin)
    add_native_image(sm_80.O0.ptx sm_80 0 --keep-ir --no-cubin)
    add_image(sm_80.bare sm_80.O2.ptx.bc sm_80 --no-cubin)
    if(TGT_LIBDEVICE)
      add_image(sm_80.maths "${maths}" sm_80 --keep-ir --no-cubin)
    endif()
  endif()
  if(has_codegen AND TGT_PTXAS)
    foreach(architecture sm_80 sm_90)
      add_custom_command(OUTPUT ${architecture}.O2.cubin
        COMMAND "${TGT_PTXAS}" -w -arch ${architecture} sm_80.O2.ptx -o ${architecture}.O2.cubin
        DEPENDS sm_80.O2.ptx VERBATIM)
      list(APPEND images ${architecture}.O2.cubin)
    endforeach()
    target_compile_definitions(tgt_simulated_cuda_tests PRIVATE GPUSIM_HAS_PTXAS)
  endif()
endif()

if(TARGET tgt_simulated_hip)
  add_library(tgt_simulated_hip_tests OBJECT hip_test.cpp)
  target_link_libraries(tgt_simulated_hip_tests PRIVATE tgt_test_main tgt_simulated_hip)
  foreach(major 5 6 7)
    add_simulator_tests(hip${major} amd tgt_simulated_hip_tests "${TGT_OCML}")
  endforeach()
  if(has_codegen)
    add_native_image(gfx90a.O2 gfx90a 2 --keep-ir)
    add_native_image(gfx90a.O0 gfx90a 0 --keep-ir)
    add_native_image(gfx1100.O2 gfx1100 2 --keep-ir)
    add_image(gfx90a.xnack gfx90a.O2.bc gfx90a:xnack+ --keep-ir)
    add_image(gfx90a.bare gfx90a.O2.bc gfx90a)
    if(TGT_OCML)
      add_image(gfx90a.maths "${maths}" gfx90a --keep-ir)
    endif()
  endif()
endif()

add_custom_target(tgt_simulator_images ALL DEPENDS ${images})
