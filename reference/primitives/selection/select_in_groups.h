// A selection in two stages, as routers of experts make it: first groups, then their members.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// The positions of the k greatest elements along the last axis, in any order. That axis is cut into
// equal groups, one for each element of `group_scores`, and only the `kept` best groups take part.
Value TopKInGroups(const Value& x, const Value& group_scores, int64_t kept, int64_t k,
                   ElementType index_type = ElementType::kS32);

}  // namespace opcert
