add_executable(arrayc compiler.cpp kernels.cpp syntax.cpp)
target_link_libraries(arrayc PRIVATE libtarget::codegen libtarget::llvm)
