// What matrix products and convolutions share: each output is a sum of products of elements of x
// and w, and perhaps of a bias. They differ only in which elements meet.
#pragma once

#include <optional>

#include "reference/bounds/frame.h"
#include "reference/dense/contraction.h"

namespace opcert {

// The operands as a product takes them: x, w and the bias if there is one. `axis` is that of x
// which the sum runs along, if there is one alone.
Outputs ProductOperands(const Value& x, const Value& w, const Value& bias,
                        std::optional<size_t> axis);

// What is known of all of a product's sums, before their rounding is bounded.
struct ProductFacts {
  double granule = 0;  // Of every term.
  bool random_signs = false;
};

class ProductNode : public Node {
 public:
  int64_t Work() const override { return Product({ElementCount(shape), Reduction()}); }
  int64_t Price() const override { return Work() + Product({512, ElementCount(shape)}); }
  std::string_view Rule() const override { return "dot product"; }

  // The axis of the result that the bias runs along.
  size_t ChannelAxis() const { return bias_axis_; }
  // The axis of w that those channels run along, if all of them meet the same elements of x.
  virtual std::optional<size_t> WeightChannelAxis() const = 0;
  // The same product of other operands.
  virtual Value Of(Outputs others) const = 0;

  void Compute(const Arguments<double>& in, std::span<double> out) const final;
  // The plain loops, which are the definition.
  void Compute(const Arguments<Precise>& in, std::span<Precise> out) const final;
  Errors Bound(Frame& frame) const final;

 protected:
  // The indices of the elements that meet in one output.
  struct Pairs {
    Shape x;
    Shape w;
  };
  // The error of the sum for an output and its bias, by an algorithm that transforms its operands.
  using TransformRule = std::function<Spread(int64_t output, double bias)>;

  explicit ProductNode(Outputs of);
  // Call once the shape is known. The bias runs along this axis of it.
  void SetBiasAxis(size_t axis);
  bool HasBias() const { return operands.size() > 2; }

  virtual Pairs PairsOf(int64_t output) const = 0;
  // The same sums, for all outputs at once and fast.
  virtual void SumAll(Terms terms, std::span<const double> x, std::span<const double> w,
                      std::span<double> out) const = 0;
  // Empty unless the declarations admit such an algorithm here.
  virtual TransformRule Transformed(Frame& /*frame*/, const ProductFacts& /*facts*/) const {
    return {};
  }
  // How many parts `intermediates.partial_sums` admits.
  virtual int64_t Parts() const { return kFewParts; }
  virtual bool SkipsZeros() const { return false; }
  // Of w, or what a kernel that factors the zero point out handles in their place. Signs may stay.
  std::span<const double> WeightSizes(Frame& frame) const;

  static constexpr int64_t kFewParts = 4;

 private:
  class SumRule;

  // Calls visit(output, its index in the bias).
  template <class Visit>
  void ForEachOutput(Visit visit) const;
  std::vector<double> Summed(Terms terms, std::span<const double> x,
                             std::span<const double> w) const;
  std::optional<SpreadArrays> Carried(Frame& frame) const;

  size_t bias_axis_ = 0;
};

}  // namespace opcert
