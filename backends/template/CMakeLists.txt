cmake_minimum_required(VERSION 3.25)
project(opcert_template LANGUAGES C)

if(NOT TARGET opcert::backend)
  find_package(opcert 1 REQUIRED)
endif()

add_library(my_port MODULE my_port.c)
target_link_libraries(my_port PRIVATE opcert::backend)
set_target_properties(my_port PROPERTIES PREFIX "")
