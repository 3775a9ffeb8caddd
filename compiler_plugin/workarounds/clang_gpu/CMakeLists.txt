target_sources(tgt_compiler_plugin PRIVATE
  escapes.cpp kernels.cpp last_values.cpp passes.cpp reductions.cpp shared_variables.cpp
  spmdization.cpp)
