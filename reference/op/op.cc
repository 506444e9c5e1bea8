#include "reference/op/op.h"

#include "reference/primitives/elementwise/cast.h"
#include "reference/primitives/source.h"
#include "reference/program/node.h"

namespace opcert {

Operands::Operands(const Signature& signature) {
  for (const TensorSpec& spec : signature.inputs) {
    values_.emplace_back(spec.name, Input(std::string(spec.name), spec.type, spec.shape));
  }
}

Value Operands::Find(std::string_view name) const {
  for (const auto& [known, value] : values_) {
    if (known == name) return value;
  }
  return {};
}

Value Operands::operator[](std::string_view name) const {
  Value value = Find(name);
  Check(static_cast<bool>(value), "the op has no input named {}", name);
  return value;
}

Outputs Define(const Op& op, const Params& params, const Signature& signature) {
  Outputs outputs = op.define(params, Operands(signature));
  Check(outputs.size() == signature.outputs.size(), "{} defines {} outputs, but describes {}",
        op.name, outputs.size(), signature.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorSpec& spec = signature.outputs[i];
    if (outputs[i].shape() != spec.shape) {
      Check(false, "{} defines {} with the shape {}, but describes it as {}", op.name, spec.name,
            ShapeText(outputs[i].shape()), ShapeText(spec.shape));
    }
    outputs[i] = Narrow(outputs[i], spec.type);
  }
  return outputs;
}

}  // namespace opcert
