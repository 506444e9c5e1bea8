#pragma once

#include <optional>

#include "reference/program/value.h"

namespace opcert {

struct MatMulOptions {
  bool transpose_x = false;
  bool transpose_w = false;
  // One for each column. It is a term of the sum, so a kernel may start from it.
  Value bias;
  // Of a result of floats, if not that of x. The sum may be rounded to it before the bias is added.
  std::optional<ElementType> type;
};

// Over the last two axes. The others broadcast. A product of integers is an s32.
Value MatMul(const Value& x, const Value& w, const MatMulOptions& options = {});

}  // namespace opcert
