include(${CMAKE_CURRENT_LIST_DIR}/opcertTargets.cmake)
# An installation for another device has no harness.
include(${CMAKE_CURRENT_LIST_DIR}/opcertTests.cmake OPTIONAL)
