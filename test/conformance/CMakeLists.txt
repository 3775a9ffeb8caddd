# One suite for every plugin, through the public API alone. The variable PLUGIN chooses which.

file(GLOB example_kernels CONFIGURE_DEPENDS ../kernels/*.c)
set(TGT_CONFORMANCE_KERNELS ${example_kernels}
  "${CMAKE_CURRENT_SOURCE_DIR}/kernels.c" "${CMAKE_CURRENT_SOURCE_DIR}/failing_kernel.c"
  CACHE INTERNAL "")

add_library(conformance_support OBJECT device_under_test.cpp)
target_include_directories(conformance_support PUBLIC .)
target_link_libraries(conformance_support PUBLIC libtarget::runtime tgt_test_main)

add_library(conformance_cases OBJECT data_test.cpp work_test.cpp ../codegen/kernels_test.cpp)
target_link_libraries(conformance_cases PUBLIC conformance_support)

# The simulators run the IR that an image keeps. Other GPUs than theirs get the bitcode.
add_library(conformance_kernels STATIC)
set_target_properties(conformance_kernels PROPERTIES LINKER_LANGUAGE C)
tgt_add_kernels(conformance_kernels ${TGT_CONFORMANCE_KERNELS}
  TARGETS x86-64 sm_80 gfx90a jit OPTIONS --keep-ir)

add_executable(conformance)
target_link_libraries(conformance PRIVATE conformance_cases conformance_support conformance_kernels)
set_target_properties(conformance PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_test(NAME conformance.host COMMAND conformance)
set_tests_properties(conformance.host PROPERTIES LABELS host ENVIRONMENT TGT_HOST_DEVICES=2)

foreach(plugin cuda amd)
  add_test(NAME conformance.${plugin}.hardware COMMAND conformance)
  set_tests_properties(conformance.${plugin}.hardware PROPERTIES
    LABELS hardware SKIP_RETURN_CODE 77 ENVIRONMENT PLUGIN=${plugin})
endforeach()
