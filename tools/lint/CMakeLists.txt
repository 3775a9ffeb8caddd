# Built by tools/lint.sh, since it needs clang's headers.
add_library(tgt_lint_plugin MODULE EXCLUDE_FROM_ALL own_code_only.cpp)
target_include_directories(tgt_lint_plugin SYSTEM PRIVATE
  $<TARGET_PROPERTY:libtarget::llvm,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(tgt_lint_plugin PRIVATE -O0)
set_target_properties(tgt_lint_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY . PREFIX "")
