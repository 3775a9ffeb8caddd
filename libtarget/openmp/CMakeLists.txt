tgt_add_layer(openmp
  SOURCES chevron_launch.cpp copies.cpp copy_routines.cpp data_constructs.cpp descriptor.cpp
          device_list.cpp device_routines.cpp duplicate_variables.cpp
          flang_imports.cpp flang_region.cpp flang_sections.cpp
          failure.cpp gpu_console.cpp gpu_environment.cpp gpu_grid.cpp gpu_region.cpp host_teams.cpp
          info.cpp interop.cpp legacy_entries.cpp libomp.cpp
          map_expansion.cpp memory_routines.cpp module_format.cpp ompt.cpp private_copies.cpp
          registration.cpp section_text.cpp strided_section.cpp target_region.cpp targets.cpp
          unfinished_work.cpp
  USES tgt_mapping
  BORROWS device_runtime/host_interface.h)
