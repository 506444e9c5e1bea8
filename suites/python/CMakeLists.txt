# The extension module behind opcert.check. A wheel needs it; any other build has it if the
# interpreter that it is given has nanobind.
if(NOT SKBUILD AND NOT Python_EXECUTABLE)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(SKBUILD)
  find_package(nanobind CONFIG REQUIRED)
else()
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "No Python module: ${Python_EXECUTABLE} lacks nanobind")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS core/*.cc)
nanobind_add_module(opcert_core NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
opcert_compile_by_folder(opcert_core)
target_link_libraries(opcert_core PRIVATE opcert_run)
target_link_options(opcert_core PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(opcert_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/module)

if(SKBUILD)
  install(TARGETS opcert_core DESTINATION ${OPCERT_PYTHON_DIR} COMPONENT python)
  install(FILES opcert_core.pyi DESTINATION ${OPCERT_PYTHON_DIR} COMPONENT python)
  install(DIRECTORY opcert_checker DESTINATION ${OPCERT_PYTHON_DIR} COMPONENT python
    PATTERN __pycache__ EXCLUDE)
endif()
