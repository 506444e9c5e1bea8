if(OPCERT_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
set(OPCERT_GGML ${PROJECT_SOURCE_DIR}/build/ggml CACHE PATH
  "Where the ggml to check is installed, as shared libraries")

# Not find_package: ggml's package file wants the development files of all its backends. Nothing is
# cached, so that another OPCERT_GGML takes effect.
find_path(ggml_headers ggml-backend.h PATHS ${OPCERT_GGML}/include NO_DEFAULT_PATH NO_CACHE)
foreach(name ggml ggml-base)
  find_library(lib${name} ${name} PATHS ${OPCERT_GGML} PATH_SUFFIXES lib lib64
    lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH NO_CACHE)
endforeach()
if(NOT (ggml_headers AND libggml AND libggml-base))
  message(STATUS "The ggml port is left out: ${OPCERT_GGML} has no ggml "
    "(ci/setup-ggml, or -DOPCERT_GGML=PREFIX)")
  return()
endif()

add_library(opcert_ggml INTERFACE)
target_include_directories(opcert_ggml SYSTEM INTERFACE ${ggml_headers})
target_link_libraries(opcert_ggml INTERFACE ${libggml} ${libggml-base})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
opcert_plugin(ggml ports COMPONENT ggml SOURCES ${sources} LINK opcert_ggml)
cmake_path(GET libggml PARENT_PATH ggml_libraries)
set_target_properties(opcert_ggml_plugin PROPERTIES INSTALL_RPATH ${ggml_libraries})
set_source_files_properties(device.cc PROPERTIES
  COMPILE_DEFINITIONS GGML_MODULES="${OPCERT_GGML}/bin")

opcert_test(ggml_findings_test SOURCES findings_test.cc LINK opcert_ggml)
