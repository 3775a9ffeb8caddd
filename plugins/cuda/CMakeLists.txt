option(TGT_BUILD_CUDA "Build the CUDA plugin, if the CUDA Toolkit's cuda.h is found" ON)
find_path(TGT_CUDA_INCLUDE_DIR cuda.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES include)

tgt_add_layer(cuda SOURCES images.cpp USES tgt_gpu)
if(TGT_BUILD_CUDA AND TGT_CUDA_INCLUDE_DIR)
  target_sources(tgt_cuda PRIVATE driver.cpp plugin.cpp)
  target_include_directories(tgt_cuda SYSTEM PRIVATE "${TGT_CUDA_INCLUDE_DIR}")
  target_compile_definitions(tgt_cuda INTERFACE TGT_HAS_CUDA_PLUGIN)
  set_property(GLOBAL APPEND PROPERTY TGT_GPU_PLUGINS cuda)
elseif(TGT_BUILD_CUDA)
  message(STATUS "Leaving out the CUDA plugin: cuda.h was not found. Set CUDA_PATH to the toolkit.")
endif()
