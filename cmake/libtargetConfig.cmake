# Defines libtarget::runtime and tgt_add_openmp_offload and, where codegen is installed,
# libtarget::codegen and tgt_add_kernels.
include("${CMAKE_CURRENT_LIST_DIR}/libtargetTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/libtargetOpenMP.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/libtargetKernels.cmake" OPTIONAL)
