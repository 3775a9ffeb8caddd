find_path(TGT_FMT_INCLUDE_DIR fmt/format-inl.h REQUIRED)

tgt_add_layer(support
  SOURCES elf_file.cpp format.cpp image.cpp loaded_object.cpp log.cpp mutex.cpp settings.cpp
          setting_values.cpp source_location.cpp status.cpp thread_exit.cpp
  USES tgt_headers ${CMAKE_DL_LIBS})

# {fmt} is compiled into format.cpp, without the locales that would slow every program's start.
target_include_directories(tgt_support SYSTEM PUBLIC "${TGT_FMT_INCLUDE_DIR}")
target_compile_definitions(tgt_support PUBLIC "FMT_STATIC_THOUSANDS_SEPARATOR=','")
