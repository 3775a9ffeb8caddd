find_package(CLI11 REQUIRED)

add_executable(tgt flags.cpp info.cpp main.cpp prefix.cpp run.cpp)
target_link_libraries(tgt PRIVATE libtarget::runtime tgt_support CLI11::CLI11)
target_compile_definitions(tgt PRIVATE "TGT_VERSION=\"${PROJECT_VERSION}\"")
set_target_properties(tgt PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
# Reading arguments takes no time, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS tgt RUNTIME DESTINATION bin)
