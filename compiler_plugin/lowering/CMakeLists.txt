target_sources(tgt_compiler_plugin PRIVATE calls.cpp collapsed_nest.cpp combined_loops.cpp
  dead_ends.cpp driver_heap.cpp exit_checks.cpp final_barriers.cpp host_maths.cpp host_rows.cpp
  lockstep_waits.cpp missing_teams.cpp ramps.cpp region_entries.cpp stack_checks.cpp
  startup_kernels.cpp strided_loop.cpp waitless_kernels.cpp wave_meetings.cpp yield_points.cpp)
target_link_libraries(tgt_compiler_plugin PRIVATE tgt_vector_maths)

set(gpu_passes "${PROJECT_SOURCE_DIR}/codegen/gpu/passes")
target_include_directories(tgt_compiler_plugin PRIVATE "${gpu_passes}")
target_sources(tgt_compiler_plugin PRIVATE "${gpu_passes}/hidden_arguments.cpp"
  "${gpu_passes}/host_connection.cpp" "${gpu_passes}/private_atomics.cpp"
  "${gpu_passes}/scalar_cache.cpp" "${gpu_passes}/amd_back_end.cpp"
  "${gpu_passes}/stack_pointer.cpp" "${gpu_passes}/structurizer.cpp")
