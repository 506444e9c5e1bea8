// An op's entry in the manual, which follows from its definition.
#pragma once

#include <string>

#include "generators/case/op_generator.h"

namespace opcert {

// Its keys in one line, the optional ones in brackets with their defaults.
std::string KeysText(const CaseKind& kind);
// Markdown that also reads well in a terminal.
std::string EntryText(const CaseKind& kind);

}  // namespace opcert
