// NumPy's .npy files, as row-major doubles.
#pragma once

#include <filesystem>
#include <string_view>

#include "reference/tensor/tensor.h"

namespace opcert {

struct Array {
  Shape shape;
  std::vector<double> values;
  std::string dtype;  // Of the file that was read, without its byte order: f4, u2 and so on.
};

// Format versions 1 to 3, either order, either byte order, and any real, integer or bool type.
// V2, as which NumPy saves a bfloat16 of ml_dtypes, reads as u2 does.
// Throws InputError, naming the file and the problem.
Array ReadNpy(const std::filesystem::path& path);
// bf16 is widened to float32, and 4-bit types to 8 bits.
void WriteNpy(const std::filesystem::path& path, const Array& array, ElementType type);
void WriteFloat64Npy(const std::filesystem::path& path, const Array& array);

}  // namespace opcert
