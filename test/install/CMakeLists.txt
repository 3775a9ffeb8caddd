foreach(script command package)
  add_test(NAME install.${script} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.sh"
    "${CMAKE_CURRENT_BINARY_DIR}/a moved prefix" "${PROJECT_SOURCE_DIR}" "${CMAKE_C_COMPILER}")
  set_tests_properties(install.${script} PROPERTIES LABELS install FIXTURES_REQUIRED prefix)
endforeach()

add_test(NAME install.prefix COMMAND bash -c
  [[rm -rf "$2" && "$0" --install "$1" --prefix staged && mv staged "$2"]]
  "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}" "a moved prefix")
set_tests_properties(install.prefix PROPERTIES LABELS install FIXTURES_SETUP prefix)
