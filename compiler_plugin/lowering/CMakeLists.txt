target_sources(tgt_compiler_plugin PRIVATE missing_teams.cpp passes.cpp)
