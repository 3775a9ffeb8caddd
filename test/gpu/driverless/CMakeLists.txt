add_executable(gpu_driverless_tests driverless_test.cpp)
target_link_libraries(gpu_driverless_tests PRIVATE tgt_cuda tgt_amd libtarget::runtime tgt_test_main)
set_target_properties(gpu_driverless_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_test(NAME gpu.driverless COMMAND gpu_driverless_tests)
set_tests_properties(gpu.driverless PROPERTIES LABELS "cuda;amd")
