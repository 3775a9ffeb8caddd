cmake_minimum_required(VERSION 3.25)
project(libtarget VERSION 0.1.0 DESCRIPTION "An offload runtime and codegen library" LANGUAGES C CXX)

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(LlvmConfig)

option(TGT_BUILD_CODEGEN "Build the codegen library, which needs LLVM 22 and lld" ${has_llvm_22})
option(TGT_BUILD_TESTS "Build the tests and examples, which need clang 22" OFF)
option(TGT_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(TGT_SANITIZE "" CACHE STRING "What to pass to -fsanitize, like address,undefined or thread")

include(BuildSettings)
include(Layers)

add_library(tgt_headers INTERFACE)
target_include_directories(tgt_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

if(TGT_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(libtarget)
add_subdirectory(tools/tgt)
include(Package)
if(TGT_BUILD_TESTS)
  add_subdirectory(test)
endif()

if(TGT_BUILD_CODEGEN)
  add_subdirectory(codegen)
  add_subdirectory(tools/tgt-codegen)
  if(TGT_BUILD_TESTS)
    add_subdirectory(examples)
    add_subdirectory(test/codegen)
    add_subdirectory(test/conformance)
    add_subdirectory(test/gpu)
    add_subdirectory(test/pack)
    add_subdirectory(tools/lint)
  endif()
elseif(NOT has_llvm_22)
  message(STATUS "Leaving out codegen: LLVM 22 was not found. Set TGT_LLVM_CONFIG to its llvm-config.")
endif()

# Last, since they use LLVM's tools and the examples where there are any.
if(TGT_BUILD_TESTS)
  add_subdirectory(test/abi)
  if(NOT TGT_SANITIZE)
    add_subdirectory(test/observe)
  endif()
endif()

include(PrecompiledHeaders)
if(PROJECT_IS_TOP_LEVEL)
  include(BinaryPackages)
endif()
