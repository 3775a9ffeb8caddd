add_executable(example_saxpy main.c)
tgt_add_kernels(example_saxpy kernel.c)
