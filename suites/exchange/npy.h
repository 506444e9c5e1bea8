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
// V1, f1 and V2, as which NumPy saves the types of ml_dtypes, read as u1 and u2 do.
// Throws InputError, naming the file and the problem.
Array ReadNpy(const std::filesystem::path& path);
// A type that NumPy lacks is widened to the narrowest that holds its values.
void WriteNpy(const std::filesystem::path& path, const Array& array, ElementType type);
void WriteFloat64Npy(const std::filesystem::path& path, const Array& array);

}  // namespace opcert
