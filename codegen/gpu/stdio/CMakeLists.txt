# The device runtime's stdio, as one file of bitcode for each vendor. Codegen carries both.

set(runtime "${PROJECT_SOURCE_DIR}/libtarget/device_runtime")
include("${runtime}/Flags.cmake")
set(headers amdgpu.h gpu.h host_call.h host_call_protocol.h nvptx.h stdio/call.h stdio/protocol.h)
list(TRANSFORM headers PREPEND "${runtime}/")

set(libraries "")
foreach(vendor nvptx64 amdgcn)
  set(parts "")
  foreach(source host_call.cpp stdio/call.cpp stdio/files.cpp stdio/print.cpp stdio/scan.cpp
                 ../../codegen/gpu/stdio/error_number.cpp)
    cmake_path(GET source STEM stem)
    set(part "${CMAKE_CURRENT_BINARY_DIR}/${stem}.${vendor}.bc")
    add_custom_command(OUTPUT "${part}"
      COMMAND "${TGT_IMPORT_CLANG}" ${flags} ${flags_for_${vendor}} -c ${source} -o "${part}"
      WORKING_DIRECTORY "${runtime}" DEPENDS "${runtime}/${source}" ${headers} VERBATIM)
    list(APPEND parts "${part}")
  endforeach()
  add_custom_command(OUTPUT ${vendor}.bc
    COMMAND "${TGT_LLVM_BIN_DIR}/llvm-link" ${parts} -o ${vendor}.bc DEPENDS ${parts} VERBATIM)
  list(APPEND libraries "${CMAKE_CURRENT_BINARY_DIR}/${vendor}.bc")
endforeach()
add_custom_target(tgt_stdio_library DEPENDS ${libraries})
add_dependencies(tgt_codegen tgt_stdio_library)

set_source_files_properties(../host_calls.cpp TARGET_DIRECTORY tgt_codegen PROPERTIES
  OBJECT_DEPENDS "${libraries}"
  COMPILE_DEFINITIONS "TGT_STDIO_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
