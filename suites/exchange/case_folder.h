// A case as a folder: case.txt and one .npy file for each tensor, in the case's layout.
#pragma once

#include <filesystem>

#include "generators/case/case.h"
#include "reference/bounds/declarations.h"

namespace opcert {

struct StoredOp;

// A case line, or a folder. Inputs in the folder replace the generated ones.
Case LoadCase(const std::string& line_or_folder);
// Writes the inputs, expected.npy and tolerance.npy of the case's first run.
void ExportCase(const Case& test, const Declarations& declared,
                const std::filesystem::path& folder);
// The same with the op itself, and with what a kernel returned, if `actual` is not empty. No op of
// that name may be registered.
void ExportStoredCase(const StoredOp& op, const Inputs& inputs,
                      std::span<const std::vector<double>> actual,
                      const std::filesystem::path& folder);
// In logical order. Throws InputError if the file has another shape.
std::vector<double> ReadTensor(const std::filesystem::path& path, const TensorSpec& spec);

}  // namespace opcert
