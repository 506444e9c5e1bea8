// Conditions on a case, such as "stride.w > k.w and type in [f16, bf16]". docs/waivers.md has the
// language.
#pragma once

#include <functional>
#include <string_view>

#include "suites/plan/case_fields.h"

namespace opcert {

using Condition = std::function<bool(const CaseFields&)>;

// `keys` are the fields that it may name. Throws InputError, naming the cause.
Condition ParseCondition(std::string_view text, const Schema& keys);

}  // namespace opcert
