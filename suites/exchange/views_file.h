// views.json, which tells how a case's tensors lie in memory. Their own files are always dense.
#pragma once

#include <filesystem>

#include "generators/case/case.h"

namespace opcert {

// A case without views has no such file.
void WriteViews(const Case& test, const std::filesystem::path& folder);

}  // namespace opcert
