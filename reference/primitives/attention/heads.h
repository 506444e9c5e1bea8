// The first three operands of either attention primitive.
#pragma once

#include <algorithm>

#include "reference/program/node.h"

namespace opcert {

constexpr size_t kQuery = 0;
constexpr size_t kKey = 1;
constexpr size_t kValue = 2;

inline void CheckHeads(const Shape& q, const Shape& k, const Shape& v) {
  Check(q.size() == 4 && k.size() == 4 && v.size() == 4,
        "attention takes operands of [batch, head, position, feature]");
  Check(k[0] == q[0] && q[1] % k[1] == 0 && k[3] == q[3] &&
            std::equal(k.begin(), k.end() - 1, v.begin()),
        "attention's query, key and value do not fit each other");
}

}  // namespace opcert
