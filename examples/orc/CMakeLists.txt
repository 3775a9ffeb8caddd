add_executable(example_orc main.cpp)
target_link_libraries(example_orc PRIVATE libtarget::codegen libtarget::runtime libtarget::llvm)
