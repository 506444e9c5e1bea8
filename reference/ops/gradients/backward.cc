#include "reference/ops/gradients/backward.h"

#include "reference/gradient/gradients.h"
#include "reference/primitives/elementwise/cast.h"
#include "reference/primitives/source.h"
#include "reference/program/node.h"

namespace opcert {

Outputs Backward(const Value& y, const Outputs& inputs) {
  return Gradients({y}, {Input("dy", y.type(), y.shape())}, inputs);
}

Outputs Backward(const Op& forward, const OpArguments& in,
                 std::initializer_list<std::string_view> inputs) {
  Params params(forward.keys);
  params.SetWord("type", Name(in["x"].type()));
  params.Set("x", in["x"].shape());
  for (const auto& [name, setting] : in.scalars) {
    if (params.FindKey(name)) params.Set(name, setting);
  }
  const Signature signature = forward.describe(params);
  Check(signature.Valid(), "{}", signature.complaint);
  const Operands operands(signature);
  Outputs wanted;
  for (const std::string_view name : inputs) wanted.push_back(operands[name]);
  return Backward(Narrow(forward.define(params, operands)[0], signature.outputs[0].type), wanted);
}

}  // namespace opcert
