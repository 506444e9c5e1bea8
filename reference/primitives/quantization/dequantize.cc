#include "reference/primitives/quantization/dequantize.h"

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/quantization/gguf.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

enum Role : uint8_t { kSteps, kScale, kZeroPoint, kOffset };

class DequantizeNode : public Primitive<DequantizeNode, Elementwise> {
 public:
  using Primitive::Primitive;

  Record Save() const override { return {"dequantize"}; }
  std::string_view Rule() const override { return "dequantization"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    ForEach<4>([&](int64_t i, const auto& at) {
      out[i] = (in[kSteps][at[kSteps]] - in[kZeroPoint][at[kZeroPoint]]) * in[kScale][at[kScale]] +
               in[kOffset][at[kOffset]];
    });
  }

  // map(q, scale, zero point, offset) for each element.
  template <class Map>
  std::vector<double> Each(Frame& frame, Map map) const {
    std::array<std::span<const double>, 4> in;
    for (size_t k = 0; k < in.size(); ++k) in[k] = frame.Values(operands[k]);
    std::vector<double> all(ElementCount(shape));
    ForEach<4>([&](int64_t i, const auto& at) {
      all[i] = map(in[kSteps][at[kSteps]], in[kScale][at[kScale]], in[kZeroPoint][at[kZeroPoint]],
                   in[kOffset][at[kOffset]]);
    });
    return all;
  }

  std::span<const double> Magnitudes(Frame& frame) const {
    return frame.Note(this, "magnitudes", [&] {
      return Each(frame, [](double q, double scale, double zero, double offset) {
        return std::abs(scale) * (std::abs(q) + std::abs(zero)) + std::abs(offset);
      });
    });
  }

  Errors Bound(Frame& frame) const override {
    const Arithmetic& arithmetic = frame.arithmetic;
    const UncertainTensor steps(frame, operands[kSteps]);
    const UncertainTensor scales(frame, operands[kScale]);
    const UncertainTensor zero_points(frame, operands[kZeroPoint]);
    const UncertainTensor offsets(frame, operands[kOffset]);
    const std::span<const double> y = frame.Values(this);
    const std::span<const double> magnitudes = Magnitudes(frame);
    const double unit =
        std::min({1.0, frame.GranuleOf(operands[kSteps]), frame.GranuleOf(operands[kZeroPoint])});
    Errors errors(y.size());
    ForEach<4>([&](int64_t i, const auto& at) {
      const Uncertain q = steps[at[kSteps]];
      const Uncertain scale = scales[at[kScale]];
      const Uncertain zero = zero_points[at[kZeroPoint]];
      const Uncertain offset = offsets[at[kOffset]];
      if (const auto degenerate = Degenerate(arithmetic, y[i], q, scale, zero, offset)) {
        errors[i] = std::isfinite(y[i]) ? *degenerate : Error::Anything();
        return;
      }
      const Spread centred = q.error.About(q.value) + zero.error.About(zero.value);
      Spread spread =
          centred * std::abs(scale.value) + offset.error.About(offset.value) +
          scale.error.About(scale.value) * (std::abs(q.value - zero.value) + centred.radius);
      const double granule = unit * std::min(Granule(scale.value), Granule(offset.value));
      if (spread.radius > 0 || !arithmetic.SumsExactly(granule, magnitudes[i])) {
        spread += arithmetic.Operations(magnitudes[i], 3);
      }
      errors[i] =
          arithmetic.MayOverflow(magnitudes[i]) ? Error::Anything() : Error::Around(y[i], spread);
    });
    return errors;
  }
};

}  // namespace

Value Dequantize(const Value& q, const Value& scale, const Value& zero_point, const Value& offset) {
  return Apply<DequantizeNode>(Outputs{q, scale, zero_point, offset ? offset : Value(0.0)});
}

QuantizedWeights::QuantizedWeights(const Value& weights) {
  const Node* node = weights.get();
  while (node->IsIdentity() && node->OnlySelects()) node = node->operands[0].get();
  const auto given = [](const Value& value) {
    return IsGiven(value) || IsConstant(value) || IsGgufField(value) || QuantizedWeights(value);
  };
  if (dynamic_cast<const DequantizeNode*>(node) && std::ranges::all_of(node->operands, given)) {
    node_ = node;
  }
}

std::span<const double> QuantizedWeights::Magnitudes(Frame& frame) const {
  return static_cast<const DequantizeNode*>(node_)->Magnitudes(frame);
}

std::vector<Value> QuantizedWeights::Factors() const {
  return {node_->operands[kScale], node_->operands[kOffset]};
}

bool QuantizedWeights::IsSymmetric(Frame& frame) const {
  return frame.LargestOf(node_->operands[kZeroPoint]) == 0 &&
         frame.LargestOf(node_->operands[kOffset]) == 0;
}

double QuantizedWeights::LeastNormal(Frame& frame) const {
  const ElementType type = node_->operands[kSteps].type();
  return IsFloat(type) ? FormatOf(type).Tiny() * frame.LargestOf(node_->operands[kScale]) : 0;
}

std::vector<double> QuantizedWeights::UnderflowLimits(Frame& frame, double tiny) const {
  constexpr double kStepsOfByte = 256;
  const auto underflows = [tiny](double factor) { return factor != 0 && std::abs(factor) < tiny; };
  return static_cast<const DequantizeNode*>(node_)->Each(
      frame, [&](double q, double scale, double /*zero*/, double offset) {
        const bool lost = underflows(scale) || underflows(offset);
        return lost ? tiny * std::max(kStepsOfByte, std::abs(q)) : tiny;
      });
}

std::vector<double> QuantizedWeights::Uncentred(Frame& frame) const {
  if (!IsGgufField(node_->operands[kSteps])) return {};
  return static_cast<const DequantizeNode*>(node_)->Each(
      frame, [](double q, double scale, double /*zero*/, double /*offset*/) { return scale * q; });
}

std::vector<Loader> DequantizeLoaders() {
  return {{"dequantize", 4, 4,
           [](const Record&, const Outputs& in) { return Apply<DequantizeNode>(in); }}};
}

}  // namespace opcert
