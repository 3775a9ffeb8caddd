# A project of its own, which needs only an installed libtarget.
cmake_minimum_required(VERSION 3.25)
project(serial_plugin C)

find_package(libtarget REQUIRED)
add_library(serial MODULE serial.c)
target_link_libraries(serial PRIVATE libtarget::headers ${CMAKE_DL_LIBS})
target_compile_definitions(serial PRIVATE _GNU_SOURCE)
