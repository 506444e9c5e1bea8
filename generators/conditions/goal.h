// A goal: what a formula asks of one op, as tests under `and` and `or` alone.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "generators/case/op_generator.h"
#include "generators/conditions/expression.h"

namespace opcert {

struct Goal {
  // `fields` are the op's. A test that names another says nothing, whether or not it is negated.
  static Goal Of(const std::shared_ptr<const Formula>& formula, const CaseKind& kind,
                 const Schema& fields, bool wanted = true);

  // All of nothing always holds, and any of nothing never does. No part of a goal is constant.
  bool IsConstant() const { return !test && parts.empty(); }
  bool AsksNothing() const { return IsConstant() && !any; }
  bool IsImpossible() const { return IsConstant() && any; }
  bool Met(const Bindings& at) const;

  // Either a test, and what it should give;
  std::shared_ptr<const Formula> test;
  bool wanted = true;
  // or all of these, or any one.
  std::vector<Goal> parts;
  bool any = false;
};

}  // namespace opcert
