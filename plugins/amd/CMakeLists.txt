option(TGT_BUILD_AMD "Build the AMD plugin, if HIP's headers are found" ON)
find_path(TGT_HIP_INCLUDE_DIR hip/hip_runtime_api.h
  HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)

tgt_add_layer(amd SOURCES images.cpp USES tgt_gpu)
if(TGT_BUILD_AMD AND TGT_HIP_INCLUDE_DIR)
  target_sources(tgt_amd PRIVATE driver.cpp plugin.cpp)
  target_include_directories(tgt_amd SYSTEM PRIVATE "${TGT_HIP_INCLUDE_DIR}")
  target_compile_definitions(tgt_amd PRIVATE __HIP_PLATFORM_AMD__ INTERFACE TGT_HAS_AMD_PLUGIN)
  # HIP deprecates its contexts, but OpenMP's interop objects hand one out.
  target_compile_options(tgt_amd PRIVATE -Wno-deprecated-declarations)
  set_property(GLOBAL APPEND PROPERTY TGT_GPU_PLUGINS amd)
elseif(TGT_BUILD_AMD)
  message(STATUS "Leaving out the AMD plugin: hip/hip_runtime_api.h was not found. "
    "Install libamdhip64-dev, or set ROCM_PATH.")
endif()
