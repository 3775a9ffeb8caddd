cmake_minimum_required(VERSION 3.25)
project(orc C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(libtarget REQUIRED COMPONENTS codegen)
  include(../Llvm.cmake)
endif()

add_executable(example_orc main.cpp)
target_link_libraries(example_orc PRIVATE libtarget::codegen libtarget::runtime libtarget::llvm)
