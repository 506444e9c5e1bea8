// A program as versioned JSON, which docs/formats.md describes.
#pragma once

#include <string>
#include <string_view>

#include "reference/program/value.h"

namespace opcert {

// One line for each primitive. Equal programs give equal text.
std::string ProgramText(const Outputs& outputs);
// Throws InputError for a file that is malformed, too large to evaluate, or of a newer format.
Outputs ParseProgram(std::string_view text);

}  // namespace opcert
