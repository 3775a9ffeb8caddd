target_sources(tgt_compiler_plugin PRIVATE
  forked_variables.cpp indirect_calls.cpp recursive_mappers.cpp
  section_lists.cpp)

# A library of its own, since flang could not load one that needs clang's symbols.
tgt_add_compiler_plugin(tgt_frontend_plugin frontend_plugin frontend.cpp section_syntax.cpp)
add_dependencies(tgt_compiler_plugin tgt_frontend_plugin)
