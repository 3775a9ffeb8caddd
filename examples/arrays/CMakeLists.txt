cmake_minimum_required(VERSION 3.25)
project(arrays C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(libtarget REQUIRED COMPONENTS codegen)
  include(../Llvm.cmake)
endif()

add_executable(arrayc compiler.cpp kernels.cpp syntax.cpp)
target_link_libraries(arrayc PRIVATE libtarget::codegen libtarget::llvm)
