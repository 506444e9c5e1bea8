#include "reference/program/value.h"

#include "reference/primitives/source.h"
#include "reference/program/node.h"

namespace opcert {

Value::Value(double constant) : Value(Constant({}, {constant})) {}

const Shape& Value::shape() const { return node_->shape; }

ElementType Value::type() const { return node_->type; }

size_t Value::Axis(int64_t axis) const {
  Check(-rank() <= axis && axis < rank(), "axis {} is not one of {} axes", axis, rank());
  return axis < 0 ? axis + rank() : axis;
}

}  // namespace opcert
