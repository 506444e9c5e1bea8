// NumPy's .npy files, as row-major doubles.
#pragma once

#include <filesystem>
#include <string_view>

#include "reference/tensor.h"

namespace opcert {

struct Array {
  Shape shape;
  std::vector<double> values;
};

// Format versions 1 to 3, either order, either byte order, and any real, integer or bool type.
// Throws InputError, naming the file and the problem.
Array ReadNpy(const std::filesystem::path& path);
// bf16 is widened to float32, and 4-bit types to 8 bits.
void WriteNpy(const std::filesystem::path& path, const Array& array, ElementType type);
void WriteFloat64Npy(const std::filesystem::path& path, const Array& array);

}  // namespace opcert
