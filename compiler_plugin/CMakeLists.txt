# What `tgt flags` has clang 22 and flang 22 load. Defines the target tgt_compiler_plugin.

if(NOT has_llvm_22 OR TGT_SANITIZE)
  message(STATUS "Left out: the compiler plugin, which needs llvm-22-dev and no sanitizer")
  return()
endif()

# It takes LLVM from the compiler that loads it.
add_library(tgt_compiler_plugin MODULE ir.cpp plugin.cpp)
set_target_properties(tgt_compiler_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME compiler_plugin LIBRARY_OUTPUT_DIRECTORY "$<1:${folder}>")
target_include_directories(tgt_compiler_plugin PRIVATE .)
target_include_directories(tgt_compiler_plugin SYSTEM PRIVATE "${llvm_include_dir}")
target_precompile_headers(tgt_compiler_plugin PRIVATE
  <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/Module.h>)
# Its time is spent in LLVM, so optimising it only slows the build.
target_compile_options(tgt_compiler_plugin PRIVATE -fno-exceptions -fno-rtti -O0)
add_dependencies(tgt_device_runtime tgt_compiler_plugin)
set_property(TARGET tgt_device_runtime APPEND PROPERTY FILES "${folder}/compiler_plugin.so")

add_subdirectory(lowering)
add_subdirectory(workarounds/clang_gpu)
add_subdirectory(workarounds/flang)
