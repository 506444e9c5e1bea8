find_package(Vulkan 1.3 QUIET)
if(NOT Vulkan_FOUND OR NOT Vulkan_GLSLC_EXECUTABLE)
  message(STATUS "No Vulkan 1.3 SDK with glslc: the vulkan backend is left out")
  return()
endif()

set(define_Plain PLAIN)
set(define_Integer INTEGER)
set(define_Subgroup SUBGROUP)
set(define_Half HALF)
set(define_HalfMath HALF_MATH)

set(glslc ${Vulkan_GLSLC_EXECUTABLE})
set(target_env vulkan1.2)

# embed_shader(PATH FLAVOUR...) compiles shaders/PATH.comp once for each flavour.
macro(embed_shader path)
  get_filename_component(name ${path} NAME)
  foreach(flavour ${ARGN})
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${path}.comp)
    set(code ${CMAKE_CURRENT_BINARY_DIR}/${name}_${flavour}.inc)
    add_custom_command(OUTPUT ${code} DEPENDS ${source} DEPFILE ${code}.d
      COMMAND ${glslc} --target-env=${target_env} -Werror -mfmt=c
        -I ${CMAKE_CURRENT_SOURCE_DIR}/shaders
        -D${define_${flavour}} -MD -MF ${code}.d -o ${code} ${source}
      VERBATIM)
    list(APPEND codes ${code})
    string(APPEND arrays
      "constexpr uint32_t ${name}_${flavour}[] =\n#include \"${name}_${flavour}.inc\"\n;\n")
    string(APPEND entries "{\"${name}\", Flavour::k${flavour}, ${name}_${flavour}},\n")
  endforeach()
endmacro()

embed_shader(linear/gemm Plain Integer Half HalfMath)
embed_shader(linear/direct Plain Integer Subgroup Half HalfMath)
embed_shader(window Plain Integer Subgroup Half HalfMath)
embed_shader(runs/runs Plain Subgroup Half)
embed_shader(runs/merge_runs Plain Subgroup)
embed_shader(runs/integer_runs Integer)
embed_shader(runs/scan Plain Integer)
embed_shader(runs/top_k Plain)
embed_shader(maps/elementwise Plain Integer)
embed_shader(maps/rope Plain)
embed_shader(maps/move_rows Plain)
embed_shader(decode/paged_decode Plain Subgroup)
embed_shader(decode/merge_decode Plain Subgroup)
embed_shader(weights/packed_rows Plain)
embed_shader(weights/packed_tiles Plain)
embed_shader(attention/attention Plain Subgroup Half)
embed_shader(attention/merge_attention Plain Half)
embed_shader(maps/finish Plain)
include(matrix/shaders.cmake)
file(CONFIGURE OUTPUT embedded_shaders.inc
  CONTENT "${arrays}constexpr Embedded kEmbedded[] = {\n${entries}};\n")

opcert_library(opcert_kernels_vulkan PUBLIC opcert_kernels_common Vulkan::Vulkan)
target_sources(opcert_kernels_vulkan PRIVATE ${codes})
target_include_directories(opcert_kernels_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
