add_executable(unit_tests
  fake_device.cpp image_test.cpp info_test.cpp loop_shares_test.cpp mapping_model.cpp
  mapping_model_test.cpp mapping_test.cpp memory_pool_test.cpp parallel_account_test.cpp
  plugins_test.cpp range_index_test.cpp settings_test.cpp slab_pool_test.cpp)
target_link_libraries(unit_tests PRIVATE tgt_host tgt_openmp tgt_test_main)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

foreach(suite image info loop_shares mapping mapping_model memory_pool parallel_account plugins
              range_index settings slab_pool)
  add_test(NAME unit.${suite} COMMAND unit_tests "--source-file=*/${suite}_test.cpp")
  set_tests_properties(unit.${suite} PROPERTIES
    LABELS unit FAIL_REGULAR_EXPRESSION "test cases: +0 \\|")
endforeach()
