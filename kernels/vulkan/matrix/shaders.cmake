# The shaders of the variant coopmat need a newer glslc and newer headers than the rest. Those of
# OPCERT_MATRIX_SDK, where ci/setup-vulkan-matrices puts them, come before the system's.
set(OPCERT_MATRIX_SDK ${PROJECT_SOURCE_DIR}/build/vulkan-matrices CACHE PATH
  "A prefix with a glslc and Vulkan headers that have cooperative matrices")
set(headers ${Vulkan_INCLUDE_DIR})
# A glob, so that the next build notices when it is installed.
file(GLOB newer_glslc CONFIGURE_DEPENDS ${OPCERT_MATRIX_SDK}/bin/glslc)
if(newer_glslc AND EXISTS ${OPCERT_MATRIX_SDK}/include/vulkan)
  set(glslc ${newer_glslc})
  set(headers ${OPCERT_MATRIX_SDK}/include)
  set_source_files_properties(runtime/matrices.cc PROPERTIES COMPILE_OPTIONS "-isystem;${headers}")
endif()

# Sets RESULT, and defines it for matrices.cc, if glslc and the headers both have an extension.
function(probe_extension result glsl_name vulkan_name)
  set(probe ${CMAKE_CURRENT_BINARY_DIR}/probe.comp)
  file(WRITE ${probe} "#version 450\n#extension ${glsl_name} : require\nvoid main() {}\n")
  execute_process(COMMAND ${glslc} --target-env=vulkan1.3 -o ${probe}.spv ${probe}
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  file(STRINGS ${headers}/vulkan/vulkan_core.h defined REGEX "^#define ${vulkan_name} ")
  if(defined AND NOT failed)
    set(${result} ON PARENT_SCOPE)
    set_property(SOURCE runtime/matrices.cc APPEND PROPERTY COMPILE_DEFINITIONS ${result})
  endif()
endfunction()

probe_extension(OPCERT_MATRICES GL_KHR_cooperative_matrix VK_KHR_cooperative_matrix)
if(NOT OPCERT_MATRICES)
  message(STATUS "glslc or the Vulkan headers lack cooperative matrices: the variant "
    "vulkan:coopmat is left out. ci/setup-vulkan-matrices installs newer ones")
  return()
endif()
probe_extension(OPCERT_BF16_MATRICES GL_EXT_bfloat16 VK_KHR_shader_bfloat16)
probe_extension(OPCERT_GROUP_MATRICES GL_NV_cooperative_matrix2 VK_NV_cooperative_matrix2)

set(define_Matrix MATRIX)
set(define_MatrixBf16 MATRIX_BF16)
set(flavours Matrix)
if(OPCERT_BF16_MATRICES)
  list(APPEND flavours MatrixBf16)
endif()
embed_shader(matrix/align_operand ${flavours})
embed_shader(matrix/matrix_product ${flavours})
embed_shader(matrix/matrix_attention ${flavours})
if(OPCERT_GROUP_MATRICES)
  set(target_env vulkan1.3)
  embed_shader(matrix/group_product ${flavours})
endif()
