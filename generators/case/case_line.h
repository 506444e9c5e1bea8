// The one-line text of a case, as docs/case-line.md specifies it.
#pragma once

#include <string>
#include <string_view>

#include "generators/case/case.h"

namespace opcert {

// Throws InputError, naming the key and the fix.
Case ParseCase(std::string_view line);
// Reads the notation alone: the case may still break the op's rules.
Case ParseUnchecked(std::string_view line);
Setting ParseValue(const Key& key, std::string_view text);

// Canonical: keys in the schema's order, defaults left out.
std::string CaseLine(const Case& test);
std::string ValueText(const Key& key, const Setting& value);
// The shortest text that gives this element back.
std::string ElementText(double value);

}  // namespace opcert
