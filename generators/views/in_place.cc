#include "generators/views/in_place.h"

#include "reference/primitives/source.h"
#include "reference/program/program.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

bool IsOneRow(const Shape& shape) { return shape.empty() || ElementCount(shape) == shape.back(); }

}  // namespace

bool WorksRowByRow(const Outputs& outputs) {
  Outputs rows;
  for (const Value& output : outputs) {
    Box row = Box::Whole(output.shape());
    for (size_t axis = 0; axis + 1 < row.shape.size(); ++axis) row.shape[axis] = 1;
    rows.push_back(RegionOf(output, row));
  }
  const Program program(rows);
  for (const Node* node : program.Nodes()) {
    for (const Value& operand : node->operands) {
      if (InputName(*operand.get()).empty() || IsOneRow(operand.shape())) continue;
      const bool cuts_a_row = node->OnlySelects() && IsOneRow(node->shape) &&
                              ElementCount(node->shape) <= operand.shape().back();
      if (!cuts_a_row) return false;
    }
  }
  return true;
}

}  // namespace opcert
