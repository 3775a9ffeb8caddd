include_guard(GLOBAL)

# tgt_add_kernels(TARGET file... [TARGETS target...] [OPTIONS option...])
#
# Compiles each kernel file (C, C++, .ll or .bc) with TARGET's include folders and definitions, and
# links the result and the runtime into TARGET. TARGETS are like `host sm_80 gfx90a`, by default
# `host`. OPTIONS are more arguments for `tgt compile`.
function(tgt_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 kernels "" "" "TARGETS;OPTIONS")
  if(NOT kernels_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tgt_add_kernels(${target}) was given no kernel file")
  endif()
  if(NOT kernels_TARGETS)
    set(kernels_TARGETS host)
  endif()
  list(JOIN kernels_TARGETS "," devices)
  set(folders "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(macros "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(object_folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels")

  foreach(file IN LISTS kernels_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file FILENAME name)
    # Files of one name may come from several folders.
    string(SHA1 hash "${file}")
    string(SUBSTRING "${hash}" 0 8 hash)
    set(object "${object_folder}/${name}.${hash}.o")
    set(header_options "")
    set(header_tracking "")
    string(TOLOWER "${name}" name)
    if(NOT name MATCHES "\\.(ll|bc)$")
      set(header_options -MD "-MF${object}.d" "-MQ${object}")
      list(TRANSFORM header_options PREPEND "--clang-option=")
      set(header_tracking DEPFILE "${object}.d")
    endif()
    add_custom_command(OUTPUT "${object}"
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${object_folder}"
      COMMAND libtarget::tgt-codegen compile "${file}" -o "${object}" --target "${devices}"
        "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>"
        "$<$<BOOL:${macros}>:-D$<JOIN:${macros},;-D>>"
        ${header_options} ${kernels_OPTIONS}
      DEPENDS "${file}" libtarget::tgt-codegen "$<TARGET_FILE:libtarget::codegen>"
      ${header_tracking}
      COMMENT "Compiling kernels ${name} for ${devices}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE "${object}")
  endforeach()
  # Not target_link_libraries, whose two signatures a project cannot mix.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES libtarget::runtime)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES libtarget::runtime)
endfunction()
