# Asks llvm-config where LLVM is. Sets has_llvm_22, and llvm_include_dir, _library_dir and _bin_dir.
#
# LLVM's own CMake package is not used: it insists on every tool and library that LLVM was built
# with, where libLLVM alone is needed.

set(has_llvm_22 OFF)
find_program(TGT_LLVM_CONFIG NAMES llvm-config-22 llvm-config DOC "LLVM 22's llvm-config")
if(TGT_LLVM_CONFIG)
  execute_process(COMMAND "${TGT_LLVM_CONFIG}" --version --includedir --libdir --bindir
    OUTPUT_VARIABLE llvm_facts OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" llvm_facts "${llvm_facts}")
  list(POP_FRONT llvm_facts llvm_version llvm_include_dir llvm_library_dir llvm_bin_dir)
  if(llvm_version MATCHES "^22\\." AND EXISTS "${llvm_include_dir}/llvm/IR/Module.h")
    set(has_llvm_22 ON)
  endif()
endif()
