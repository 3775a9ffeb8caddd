add_executable(unit_tests
  call_gate_test.cpp fake_device.cpp image_test.cpp info_test.cpp loop_shares_test.cpp
  mapping_model.cpp mapping_model_test.cpp mapping_test.cpp memory_pool_test.cpp
  plugins_test.cpp range_index_test.cpp registry_test.cpp section_text_test.cpp
  settings_test.cpp slab_pool_test.cpp
  streams_test.cpp)
target_link_libraries(unit_tests PRIVATE tgt_gpu tgt_host tgt_openmp tgt_test_main)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

find_program(TGT_CLANG_22 clang-22 REQUIRED)
set(bitcode "${CMAKE_CURRENT_BINARY_DIR}/amd.bc")
file(CONFIGURE OUTPUT amd.c CONTENT "int variable __asm__(\"x86_64-linux-gnu\");\n")
add_custom_command(OUTPUT "${bitcode}"
  COMMAND "${TGT_CLANG_22}" --target=amdgcn-amd-amdhsa -nogpulib -emit-llvm -c amd.c -o "${bitcode}"
  VERBATIM)
target_sources(unit_tests PRIVATE "${bitcode}")
target_compile_definitions(unit_tests PRIVATE "TGT_AMD_BITCODE=\"${bitcode}\"")

foreach(suite call_gate image info loop_shares mapping mapping_model memory_pool plugins
              range_index registry section_text settings slab_pool streams)
  add_test(NAME unit.${suite} COMMAND unit_tests "--source-file=*/${suite}_test.cpp")
  set_tests_properties(unit.${suite} PROPERTIES
    LABELS unit FAIL_REGULAR_EXPRESSION "test cases: +0 \\|")
endforeach()
