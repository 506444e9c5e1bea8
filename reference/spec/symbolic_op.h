// An OpSpec that has been read and checked, and the Op that follows from it.
//
// Its case line gives the shape of one input, the lead: the first with leading axes, or else the
// first of all. Each size that the lead's shape does not tell has a key of its own.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reference/op/op.h"
#include "reference/spec/op_spec.h"
#include "reference/spec/tensor_pattern.h"

namespace opcert {

// What a case makes of the leading axes, and of each named size.
struct Sizes {
  Shape batch;
  Shape values;
};

class SymbolicOp {
 public:
  struct Input : TensorPattern {
    std::string name;
    std::optional<size_t> variable;  // Among Types(), unless the type is fixed.
  };
  struct Size : SizeSpec {
    std::string key;
    std::optional<size_t> lead_axis;  // Among the lead's `axes`, if that tells it.
  };

  static constexpr size_t kMaxRank = 8;

  // Throws InputError, naming the op and what is wrong with it.
  explicit SymbolicOp(OpSpec spec);

  const OpSpec& Spec() const { return spec_; }
  const std::vector<Input>& Tensors() const { return inputs_; }
  const Input& Lead() const { return inputs_[lead_]; }
  const std::vector<Size>& NamedSizes() const { return sizes_; }
  // In the order of their first use. Key i is that of variable i.
  const std::vector<TypeSpec>& Types() const { return types_; }
  const Schema& Keys() const { return keys_; }

  // The lead must have a rank that its pattern allows.
  Sizes SizesOf(const Params& params) const;
  void SetSizes(const Sizes& sizes, Params& params) const;

  Signature Describe(const Params& params) const;
  Outputs Define(const Params& params, const Operands& operands) const;

 private:
  void ReadInputs();
  void ReadTypes(Input& input);
  void ReadSizes(std::vector<SizeSpec> sizes);
  void CheckNames() const;
  void MakeKeys();
  void DescribeAttributes(const Params& params, Signature& signature) const;
  void DescribeInputs(const Params& params, Signature& signature) const;
  Attributes Scalars(const Params& params) const;

  OpSpec spec_;
  std::vector<Input> inputs_;
  size_t lead_ = 0;
  std::vector<Size> sizes_;
  std::vector<TypeSpec> types_;
  Schema keys_;
};

// Its name, and the names in its signatures, live as long as any copy of it.
Op OpOf(const std::shared_ptr<const SymbolicOp>& symbolic);

}  // namespace opcert
