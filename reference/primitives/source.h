// Where a program's numbers come from.
#pragma once

#include <string>
#include <vector>

#include "reference/program/value.h"

namespace opcert {

// The given tensor of this name.
Value Input(std::string name, ElementType type, Shape shape);
// Real numbers, which a kernel holds as well as its arithmetic can. They take the type of whatever
// they are combined with.
Value Constant(Shape shape, std::vector<double> values);

bool IsConstant(const Value& value);
// Whether the elements are an input's, at most rearranged.
bool IsGiven(const Value& value);
// Empty for any other primitive.
std::string_view InputName(const Node& node);

}  // namespace opcert
