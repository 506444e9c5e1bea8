# How opcert's targets are made. The build tree mirrors the installed one, so that programs find
# their plugins and data the same way in both.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${OPCERT_WERROR})

set(OPCERT_LIB_DIR lib/opcert)
set(OPCERT_DATA_DIR share/opcert)
set(OPCERT_PYTHON_DIR ${OPCERT_LIB_DIR}/python)
if(SKBUILD)
  # A wheel has the installation inside its package, as pyproject.toml says.
  set(OPCERT_PYTHON_DIR ../..)
endif()
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Generated data and the oracles must not depend on whether the machine has FMA.
add_compile_options(-ffp-contract=off)
if(OPCERT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  # ASan sees most of what these do, and they take long to compile.
  add_compile_options(-fno-sanitize=null,vptr,pointer-overflow,object-size)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
if(OPCERT_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

# Lets `target` and its dependents include the current top-level folder, and no other. A target
# therefore cannot include from a folder that it does not link against.
function(opcert_expose_folder target)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX REPLACE "/.*" "" folder ${path})
  set(root ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# Compiles the target's sources a folder at a time, since most of a file's time goes on the headers
# and templates that it shares with its neighbours. So private names must differ within a folder.
# A source with options of its own, or with SKIP_UNITY_BUILD_INCLUSION, is compiled alone.
function(opcert_compile_by_folder target)
  # The kernels include few headers, and Highway compiles some of their files once for each target.
  file(RELATIVE_PATH here ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  if(here MATCHES "^kernels/")
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# opcert_test(NAME SOURCES file... LINK target...)
function(opcert_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  if(NOT OPCERT_TESTS OR NOT arg_SOURCES)
    return()
  endif()
  add_executable(${name} ${arg_SOURCES})
  opcert_expose_folder(${name})
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gmock GTest::gtest_main)
  # As deep as bin/, so that tests find plugins and data as the program does.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Tests take longer to optimize than to run.
  target_compile_options(${name} PRIVATE -O0)
  opcert_compile_by_folder(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)
endfunction()

# opcert_library(NAME [PUBLIC target...] [PRIVATE target...] [TEST target...])
# A static library of the sources in and below this folder. Its *_test.cc files become NAME_test.
function(opcert_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE;TEST")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cc$")
  add_library(${name} STATIC ${sources})
  opcert_expose_folder(${name})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  opcert_compile_by_folder(${name})
  opcert_test(${name}_test SOURCES ${tests} LINK ${name} ${arg_TEST})
endfunction()

# opcert_plugin(NAME KIND [COMPONENT name] SOURCES file... [LINK target...])
# KIND is the folder that it is found in: backends (part of a bare run), ports or calibration.
function(opcert_plugin name kind)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "COMPONENT" "SOURCES;LINK")
  set(target opcert_${name}_plugin)
  add_library(${target} MODULE ${arg_SOURCES})
  opcert_expose_folder(${target})
  target_link_libraries(${target} PRIVATE opcert::backend ${arg_LINK})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCERT_LIB_DIR}/${kind})
  set(component core)
  if(arg_COMPONENT)
    set(component ${arg_COMPONENT})
  elseif(kind STREQUAL "ports")
    set(component ports)
  endif()
  install(TARGETS ${target} DESTINATION ${OPCERT_LIB_DIR}/${kind} COMPONENT ${component})
  add_dependencies(opcert_runtime ${target})
endfunction()

# Everything that the opcert program needs beside it.
add_custom_target(opcert_runtime ALL)

# Adds every folder here that has a CMakeLists.txt.
macro(opcert_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endmacro()
