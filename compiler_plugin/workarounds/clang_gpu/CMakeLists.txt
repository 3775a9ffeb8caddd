target_sources(tgt_compiler_plugin PRIVATE passes.cpp shared_variables.cpp)
