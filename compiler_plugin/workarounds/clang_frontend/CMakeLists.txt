target_sources(tgt_frontend_plugin PRIVATE
  allocated_variables.cpp pinned_reductions.cpp plugin.cpp private_copies.cpp uses.cpp)
# Each pass over clang's headers takes longer than all of this code.
set_target_properties(tgt_frontend_plugin PROPERTIES UNITY_BUILD ON)
