# For an example that is built on its own: libtarget::llvm, which the main build otherwise defines.
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

add_library(libtarget::llvm INTERFACE IMPORTED)
target_include_directories(libtarget::llvm INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(libtarget::llvm INTERFACE LLVM)
target_compile_features(libtarget::llvm INTERFACE cxx_std_20)
