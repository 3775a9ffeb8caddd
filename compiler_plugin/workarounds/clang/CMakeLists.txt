target_sources(tgt_compiler_plugin PRIVATE
  forked_variables.cpp indirect_calls.cpp recursive_mappers.cpp section_lists.cpp)
