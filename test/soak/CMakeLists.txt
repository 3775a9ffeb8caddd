# The kernels come from a kept object, since the sanitizer builds have no codegen.
set(kernels "${PROJECT_SOURCE_DIR}/test/abi/kept/0.1.0.o")
set(here "${CMAKE_CURRENT_BINARY_DIR}")

add_library(soak_kernels MODULE "${kernels}")
target_link_libraries(soak_kernels PRIVATE libtarget::runtime)
set_target_properties(soak_kernels PROPERTIES LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY .)

add_custom_command(OUTPUT resident.so passing.so
  COMMAND "${TGT_CLANG_22}" -O1 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fPIC -shared
    "${CMAKE_CURRENT_SOURCE_DIR}/regions.c" -o resident.so
  COMMAND "${CMAKE_COMMAND}" -E copy resident.so passing.so
  DEPENDS regions.c VERBATIM)

add_executable(soak main.c operations.c "${kernels}" resident.so passing.so)
target_link_libraries(soak PRIVATE libtarget::runtime ${CMAKE_DL_LIBS})
target_compile_definitions(soak PRIVATE
  "PASSING_KERNELS=\"$<TARGET_FILE:soak_kernels>\"" "PASSING_REGIONS=\"${here}/passing.so\""
  "RESIDENT_REGIONS=\"${here}/resident.so\"")
set_target_properties(soak PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
add_dependencies(soak soak_kernels)

set(operations 10000000)
if(TGT_SANITIZE)
  target_compile_definitions(soak PRIVATE SANITIZED)
  set(operations 300000)
endif()
add_test(NAME soak COMMAND tgt run -- $<TARGET_FILE:soak> ${operations})
set_tests_properties(soak PROPERTIES LABELS soak PROCESSORS 2 ENVIRONMENT
  "TGT_HOST_DEVICES=2;TGT_HOST_THREADS=3;OMP_TARGET_OFFLOAD=mandatory")
# ThreadSanitizer cannot see the locks of the dynamic loader and libomp.
set_property(TEST soak APPEND PROPERTY ENVIRONMENT TSAN_OPTIONS=ignore_noninstrumented_modules=1)
