// The source of the programs, which the build embeds in the library.
#pragma once

#include <string>
#include <string_view>

namespace opcert::kernels::opencl {

// `file` is a path under kernels/opencl. What it includes from there is put in its place, once.
std::string ProgramText(std::string_view file);

}  // namespace opcert::kernels::opencl
