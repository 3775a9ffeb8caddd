# Defines libtarget::runtime and tgt_add_openmp_offload and, where codegen is installed,
# libtarget::codegen and tgt_add_kernels.
include("${CMAKE_CURRENT_LIST_DIR}/libtargetTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/libtargetOpenMP.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/libtargetKernels.cmake" OPTIONAL)

foreach(libtarget_component IN LISTS libtarget_FIND_COMPONENTS)
  if(TARGET libtarget::${libtarget_component})
    set(libtarget_${libtarget_component}_FOUND TRUE)
  elseif(libtarget_FIND_REQUIRED_${libtarget_component})
    set(libtarget_FOUND FALSE)
    set(libtarget_NOT_FOUND_MESSAGE "This libtarget was built without '${libtarget_component}'.")
  endif()
endforeach()
