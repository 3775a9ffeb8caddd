add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(api)
add_subdirectory(programs)
