#include "reference/program/decision.h"

#include "reference/primitives/movement/view.h"
#include "reference/program/region.h"

namespace opcert {

RowDecision::RowDecision(Outputs of, int64_t length) {
  operands = std::move(of);
  shape = operands[0].shape();
  const size_t last = operands[0].Axis(-1);
  for (const Value& operand : operands) {
    shape[last] = operand.size(-1);
    if (operand.shape() == shape) continue;
    Check(false, "{} and {} may differ only in their last axis", ShapeText(operands[0].shape()),
          ShapeText(operand.shape()));
  }
  shape[last] = length;
}

// About what sorting each row takes.
int64_t RowDecision::Work() const { return Product({ElementCount(operands[0].shape()), 32}); }

Value RowDecision::Region(const Box& box, Slicer& slicer) const {
  Outputs rows;
  for (const Value& operand : operands) {
    rows.push_back(slicer(operand, box.Along(shape.size() - 1, 0, operand.size(-1))));
  }
  return Slice(Load(Save(), rows), -1, box.start.back(), box.start.back() + box.shape.back());
}

}  // namespace opcert
