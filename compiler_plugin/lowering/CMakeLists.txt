target_sources(tgt_compiler_plugin PRIVATE calls.cpp hidden_arguments.cpp lockstep_waits.cpp
  missing_teams.cpp passes.cpp private_atomics.cpp scalar_cache.cpp stack_checks.cpp
  startup_kernels.cpp yield_points.cpp)
