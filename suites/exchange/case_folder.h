// A case as a folder: case.txt and one .npy file for each tensor, in the case's layout.
#pragma once

#include <filesystem>

#include "generators/case/case.h"
#include "reference/bounds/declarations.h"

namespace opcert {

// A case line, or a folder. Inputs in the folder replace the generated ones.
Case LoadCase(const std::string& line_or_folder);
// Writes the inputs, expected.npy and tolerance.npy of the case's first run.
void ExportCase(const Case& test, const Declarations& declared,
                const std::filesystem::path& folder);
// In logical order. Throws InputError if the file has another shape.
std::vector<double> ReadTensor(const std::filesystem::path& path, const TensorSpec& spec);

}  // namespace opcert
