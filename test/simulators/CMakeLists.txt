# The simulated GPU drivers: see docs/simulators.md. Defines the target tgt_simulators, and
# tgt_simulated_cuda and tgt_simulated_hip5, 6 and 7 for those that can be built.

add_custom_target(tgt_simulators)

find_path(TGT_SIMULATED_HIP_HEADERS hip/hip_version.h)
if(TGT_SIMULATED_HIP_HEADERS)
  file(STRINGS "${TGT_SIMULATED_HIP_HEADERS}/hip/hip_version.h" has_hip5 REGEX "VERSION_MAJOR 5$")
endif()

optional_part(TGT_BUILD_CUDA_SIMULATOR "the simulated CUDA driver"
  "LLVM 22, the CUDA Toolkit and no sanitizer"
  has_llvm_22 AND TGT_CUDA_INCLUDE_DIR AND TGT_PTXAS AND NOT TGT_SANITIZE)
optional_part(TGT_BUILD_HIP_SIMULATOR "the simulated HIP drivers"
  "LLVM 22, HIP 5's headers and no sanitizer" has_llvm_22 AND has_hip5 AND NOT TGT_SANITIZE)
if(NOT TGT_BUILD_CUDA_SIMULATOR AND NOT TGT_BUILD_HIP_SIMULATOR)
  return()
endif()

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
include_directories(.)
add_compile_options(-O0)

add_library(tgt_simulator_core OBJECT
  device/architecture.cpp device/memory.cpp device/pool_blocks.cpp
  driver/devices.cpp driver/driver.cpp driver/graphs.cpp driver/hip_habits.cpp driver/modules.cpp
  driver/streams.cpp driver/transfers.cpp driver/virtual_memory.cpp
  engine/amd_builtins.cpp engine/block_order.cpp engine/builtins.cpp engine/fiber.cpp
  engine/group.cpp engine/hooks.cpp engine/inline_ptx.cpp engine/launch.cpp engine/layout.cpp
  engine/lowering.cpp engine/lowering_calls.cpp engine/nvidia_arithmetic.cpp
  engine/nvidia_builtins.cpp engine/program.cpp
  image/code_object.cpp image/cubin.cpp image/ptx.cpp)
target_include_directories(tgt_simulator_core SYSTEM PRIVATE "${llvm_include_dir}")
# Kernels spend their time in these.
set_source_files_properties(engine/amd_builtins.cpp engine/fiber.cpp engine/group.cpp
  engine/hooks.cpp engine/nvidia_builtins.cpp PROPERTIES COMPILE_OPTIONS -O2)

find_package(Threads REQUIRED)

function(add_simulated_driver target name version exports)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version}
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/${exports}")
  target_link_libraries(${target} PRIVATE tgt_simulator_core "${TGT_LLVM_LIBRARY}" Threads::Threads)
  # Like a real driver, it has threads and exit handlers, and so stays once it is loaded.
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${exports},-z,nodelete,-z,defs")
  add_dependencies(tgt_simulators ${target})
endfunction()

if(TGT_BUILD_CUDA_SIMULATOR)
  add_simulated_driver(tgt_simulated_cuda cuda 1 api/cuda.map
    api/cuda_devices.cpp api/cuda_graphs.cpp api/cuda_memory.cpp api/cuda_work.cpp)
  target_include_directories(tgt_simulated_cuda SYSTEM PUBLIC "${TGT_CUDA_INCLUDE_DIR}")
endif()

if(TGT_BUILD_HIP_SIMULATOR)
  add_library(tgt_simulated_hip OBJECT
    api/hip_devices.cpp api/hip_graphs.cpp api/hip_memory.cpp api/hip_work.cpp)
  target_include_directories(tgt_simulated_hip SYSTEM PUBLIC "${TGT_SIMULATED_HIP_HEADERS}")
  target_compile_definitions(tgt_simulated_hip PUBLIC __HIP_PLATFORM_AMD__)
  foreach(version 50200000 60400000 70000000)
    string(SUBSTRING ${version} 0 1 major)
    set(exports api/hip6.map)
    if(major EQUAL 5)
      set(exports api/hip5.map)
    endif()
    add_simulated_driver(tgt_simulated_hip${major} amdhip64 ${major} ${exports} api/hip_version.cpp)
    target_link_libraries(tgt_simulated_hip${major} PUBLIC tgt_simulated_hip)
    target_compile_definitions(tgt_simulated_hip${major} PRIVATE GPUSIM_HIP_VERSION=${version})
  endforeach()
endif()

add_subdirectory(tests)
