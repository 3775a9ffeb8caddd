# The examples that need the codegen library. The tests run them from this folder of the build tree.
# Each is also a project of its own, for an installed libtarget.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
# Optimising LLVM's headers would double the time that these take to build.
add_compile_options(-O0)

add_subdirectory(arrays)
add_subdirectory(jacobi)
add_subdirectory(orc)
add_subdirectory(saxpy)
