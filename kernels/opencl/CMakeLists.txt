find_package(OpenCL QUIET)
find_path(OPCERT_OPENCL_BINDINGS CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
if(NOT OpenCL_FOUND OR NOT OPCERT_OPENCL_BINDINGS)
  message(STATUS "No opencl backend: it needs ocl-icd-opencl-dev and opencl-clhpp-headers")
  return()
endif()

# The device compiles the programs at run time, so their text goes into the library.
file(GLOB programs CONFIGURE_DEPENDS */*.cl */arguments.h)
set(entries "")
foreach(path IN LISTS programs)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${path})
  file(READ ${path} text)
  string(APPEND entries "{\"${name}\", R\"opencl(${text})opencl\"},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/programs.inc CONTENT "@entries@" @ONLY)

opcert_library(opcert_kernels_opencl PUBLIC opcert_kernels_common OpenCL::OpenCL)
target_include_directories(opcert_kernels_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_include_directories(opcert_kernels_opencl SYSTEM PUBLIC ${OPCERT_OPENCL_BINDINGS})
target_compile_definitions(opcert_kernels_opencl PUBLIC CL_HPP_ENABLE_EXCEPTIONS
  CL_TARGET_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120)
