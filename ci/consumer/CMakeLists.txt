# A user's project, which ci/checks/packaging builds against an installed or a fetched opcert.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)
enable_testing()

if(OPCERT_URL)
  include(FetchContent)
  FetchContent_Declare(opcert GIT_REPOSITORY ${OPCERT_URL} GIT_TAG ${OPCERT_COMMIT}
    # Users need neither line. They lay the clone out as the main build is, for ccache.
    SOURCE_DIR ${OPCERT_CLONE} BINARY_DIR ${OPCERT_CLONE}/build
    PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build)
  FetchContent_MakeAvailable(opcert)
else()
  find_package(opcert 1 REQUIRED)
endif()

add_library(port MODULE ../../backends/template/my_port.c)
target_link_libraries(port PRIVATE opcert::backend)
opcert_add_tests(port_conforms BACKEND port ARGS --cases 50 --jobs 1)

if(NOT OPCERT_URL)
  # Each of these must fail.
  opcert_add_tests(lacks_op BACKEND port OPS softmax ARGS --cases 5)
  opcert_add_tests(lacks_any BACKEND port ALL_OPS ARGS --cases 5)
  opcert_add_tests(lacks_type BACKEND port ARGS --cases 40 --type u8)
  opcert_add_tests(wrong BACKEND faulty:${FAULT} OPS conv2d ARGS --cases 100 --no-shrink)
endif()
