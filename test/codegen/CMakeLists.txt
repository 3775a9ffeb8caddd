# What some tests need. Those are skipped, with the feature's name as the reason, where it is absent.
find_program(TGT_PTXAS ptxas HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
find_file(TGT_OCML ocml.bc HINTS ENV ROCM_PATH /opt/rocm /usr/lib/x86_64-linux-gnu
  PATH_SUFFIXES amdgcn/bitcode)
find_program(TGT_GDB gdb)
find_program(TGT_RUSTC rustc)
find_library(TGT_LLVM_OMPTARGET omptarget HINTS "${TGT_LLVM_BIN_DIR}/../lib" NO_DEFAULT_PATH)
set(features "")
foreach(feature ptxas ocml gdb rustc llvm_omptarget)
  string(TOUPPER "TGT_${feature}" found)
  if(${found})
    list(APPEND features ${feature})
  endif()
endforeach()

find_program(TGT_LIT NAMES lit lit-22 HINTS "${TGT_LLVM_BIN_DIR}" REQUIRED)
configure_file(lit.cfg.in lit/lit.cfg @ONLY)
file(GLOB lit_tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/lit" lit/*.test lit/*.ll)
foreach(file IN LISTS lit_tests)
  cmake_path(GET file STEM name)
  add_test(NAME codegen.${name}
    COMMAND "${TGT_LIT}" --show-all -j1 "${CMAKE_CURRENT_BINARY_DIR}/lit/${file}")
  set_tests_properties(codegen.${name} PROPERTIES
    LABELS codegen SKIP_REGULAR_EXPRESSION "UNSUPPORTED: codegen")
endforeach()
