// For tests that go through every op.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// The many ops of signatures share one generator, so each needs only part of a test's cases.
inline int64_t ShareOf(const CaseKind& kind, int64_t cases) {
  return kind.spec ? (cases + 9) / 10 : cases;
}

}  // namespace opcert
