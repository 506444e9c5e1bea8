# Nothing here is compiled, and the build needs no Python. The build tree links to the sources.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCERT_LIB_DIR})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/${OPCERT_LIB_DIR}/python SYMBOLIC)
install(FILES opcert_worker.py opcert_import.py DESTINATION ${OPCERT_PYTHON_DIR})
install(DIRECTORY opcert DESTINATION ${OPCERT_PYTHON_DIR}
  PATTERN __pycache__ EXCLUDE PATTERN *_test.py EXCLUDE)
if(NOT SKBUILD)
  install(FILES pyproject.toml DESTINATION ${OPCERT_PYTHON_DIR})
endif()
