cmake_minimum_required(VERSION 3.25)
project(saxpy C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(libtarget REQUIRED COMPONENTS codegen)
endif()

add_executable(example_saxpy main.c)
tgt_add_kernels(example_saxpy kernel.c)
