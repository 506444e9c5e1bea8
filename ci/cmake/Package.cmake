# What lets others find an installed opcert, and the Debian packages. No file holds the prefix.
include(CMakePackageConfigHelpers)

set_target_properties(opcert_backend PROPERTIES EXPORT_NAME backend)
install(TARGETS opcert_backend EXPORT opcertTargets)
if(OPCERT_HARNESS)
  add_executable(opcert::opcert ALIAS opcert)
  install(TARGETS opcert opcert_gtest opcert_ops EXPORT opcertTargets
    RUNTIME DESTINATION bin LIBRARY DESTINATION ${OPCERT_LIB_DIR})
endif()
install(EXPORT opcertTargets NAMESPACE opcert:: DESTINATION lib/cmake/opcert)

# A port for a device of any word size builds against the same header.
write_basic_package_version_file(opcertConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ci/cmake/opcertConfig.cmake ${PROJECT_BINARY_DIR}/opcertConfigVersion.cmake
  DESTINATION lib/cmake/opcert)

configure_file(ci/cmake/opcert.pc.in opcert.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/opcert.pc DESTINATION share/pkgconfig)
install(DIRECTORY backends/template DESTINATION ${OPCERT_DATA_DIR})
install(DIRECTORY docs/ DESTINATION share/doc/opcert)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT opcert CACHE STRING "The maintainer that the Debian packages name")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The ports are a package of their own, so that opcert does not pull in their engines.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_CORE_PACKAGE_NAME opcert)
set(CPACK_DEBIAN_CORE_PACKAGE_RECOMMENDS
  "pocl-opencl-icd | opencl-icd, mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_CORE_PACKAGE_SUGGESTS "libgtest-dev, opcert-ports, python3-numpy")
set(CPACK_DEBIAN_CORE_DESCRIPTION "The program, its backends and suites, and the headers for ports.")
set(CPACK_DEBIAN_PORTS_PACKAGE_DEPENDS "opcert (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PORTS_DESCRIPTION "Ports of the native engines that Debian ships.")
# Debian has no ggml to depend on.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
list(REMOVE_ITEM CPACK_COMPONENTS_ALL ggml)
include(CPack)
