add_executable(gpu_driverless_tests driverless_test.cpp)
target_link_libraries(gpu_driverless_tests PRIVATE tgt_cuda tgt_amd libtarget::runtime tgt_test_main)
set_target_properties(gpu_driverless_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

if(TGT_PTXAS)
  execute_process(COMMAND "${TGT_PTXAS}" --version OUTPUT_VARIABLE ptxas_version)
endif()
if(ptxas_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 13)
  foreach(gpu sm_100 sm_100a)
    add_custom_command(OUTPUT ${gpu}.cubin
      COMMAND "${TGT_PTXAS}" -arch ${gpu} "${CMAKE_CURRENT_SOURCE_DIR}/empty.ptx" -o ${gpu}.cubin
      DEPENDS empty.ptx VERBATIM)
    target_sources(gpu_driverless_tests PRIVATE ${gpu}.cubin)
  endforeach()
  target_compile_definitions(gpu_driverless_tests PRIVATE
    "CUBIN_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
else()
  tgt_add_skipped_test(gpu.driverless.cubins cuda "it needs ptxas from CUDA 13 or later")
endif()

add_test(NAME gpu.driverless COMMAND gpu_driverless_tests)
set_tests_properties(gpu.driverless PROPERTIES LABELS "cuda;amd")
