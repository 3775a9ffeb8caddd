# Defines libtarget::llvm and libtarget::lld, and TGT_LLVM_BIN_DIR, from LLVM 22's llvm-config.
#
# LLVM's own CMake package is not used: it insists on every tool and library that LLVM was built
# with, where libLLVM alone is needed.

find_program(TGT_LLVM_CONFIG NAMES llvm-config-22 llvm-config DOC "LLVM 22's llvm-config")
if(TGT_LLVM_CONFIG)
  execute_process(COMMAND "${TGT_LLVM_CONFIG}" --version --includedir --libdir --bindir
    OUTPUT_VARIABLE llvm_facts OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE "\n" ";" llvm_facts "${llvm_facts}")
  list(POP_FRONT llvm_facts llvm_version llvm_include_dir llvm_library_dir llvm_bin_dir)
endif()
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "The codegen library needs LLVM 22 (llvm-22-dev). Set TGT_LLVM_CONFIG to its "
    "llvm-config, or TGT_BUILD_CODEGEN to OFF to build the runtime alone.")
endif()
set(TGT_LLVM_BIN_DIR "${llvm_bin_dir}" CACHE INTERNAL "")

find_library(TGT_LLVM_LIBRARY NAMES LLVM-22 LLVM HINTS "${llvm_library_dir}" REQUIRED)
find_library(TGT_LLD_ELF_LIBRARY lldELF HINTS "${llvm_library_dir}" REQUIRED)
find_library(TGT_LLD_COMMON_LIBRARY lldCommon HINTS "${llvm_library_dir}" REQUIRED)
find_library(TGT_ZLIB_LIBRARY z REQUIRED)
find_library(TGT_ZSTD_LIBRARY zstd REQUIRED)
find_package(Threads REQUIRED)

add_library(libtarget::llvm INTERFACE IMPORTED GLOBAL)
target_include_directories(libtarget::llvm INTERFACE "${llvm_include_dir}")
target_link_libraries(libtarget::llvm INTERFACE "${TGT_LLVM_LIBRARY}")

add_library(libtarget::lld INTERFACE IMPORTED GLOBAL)
target_link_libraries(libtarget::lld INTERFACE "${TGT_LLD_ELF_LIBRARY}" "${TGT_LLD_COMMON_LIBRARY}"
  libtarget::llvm "${TGT_ZLIB_LIBRARY}" "${TGT_ZSTD_LIBRARY}" Threads::Threads)
