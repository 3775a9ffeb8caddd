find_package(MPI COMPONENTS C)
if(NOT MPI_C_FOUND)
  return()
endif()

add_executable(example_jacobi main.c)
target_link_libraries(example_jacobi PRIVATE MPI::MPI_C)
tgt_add_kernels(example_jacobi kernel.c)
