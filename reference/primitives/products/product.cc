#include "reference/primitives/products/product.h"

#include <utility>

#include "reference/bounds/coherence.h"
#include "reference/bounds/fp8_accumulator.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/products/operand.h"
#include "reference/primitives/quantization/dequantize.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

bool IsZero(double value) { return value == 0; }

// Its values, or what a kernel that factors the zero point out handles in their place.
std::span<const double> SizesOf(Frame& frame, const Value& operand) {
  const QuantizedWeights quantized(operand);
  return quantized ? quantized.Magnitudes(frame) : frame.Values(operand);
}

// ggml's GPU kernels apply a block's zero point to the sum of the activations before they were
// quantized, so what quantizing loses meets the uncentred weights.
void Uncentre(Frame& frame, const Value& weights, std::vector<double>& sizes) {
  const QuantizedWeights quantized(weights);
  if (!quantized || frame.declared.activation_bits == 0) return;
  const std::vector<double> uncentred = quantized.Uncentred(frame);
  for (size_t i = 0; i < uncentred.size(); ++i) {
    if (std::abs(uncentred[i]) > std::abs(sizes[i])) sizes[i] = uncentred[i];
  }
}

// How many roundings in the accumulator one of `terms` passes through. A sum of fp8 products may
// move to f32 every few terms.
double RoundingsOf(const Arithmetic& arithmetic, int64_t terms) {
  const auto all = static_cast<double>(terms);
  if (arithmetic.declared.accumulator != kE8m13) return all;
  const double depth = arithmetic.Depth(terms);
  return depth + all / depth * kF32.Roundoff() / arithmetic.u;
}

// Adds one operand's errors to the sums. summed(terms, part) meets `part` with the other operand.
//
// Drift knows nothing of the other operand's signs. It has one sign throughout, or that of its own
// element, or else signs that are as good as random beside the other operand's.
template <class Summed>
void Carry(SpreadArrays errors, std::span<const double> values, Summed summed, SpreadArrays& sums) {
  for (size_t i = 0; i < values.size(); ++i) {
    errors.variance[i] = std::sqrt(errors.variance[i] + errors.drift[i] * errors.drift[i]);
  }
  const std::vector<double> radius = summed(Terms::kMagnitudes, errors.radius);
  const std::vector<double> variance = summed(Terms::kSquares, errors.variance);
  std::vector<double> one_way(radius.size());
  std::vector<double> outward(radius.size());
  if (!std::ranges::all_of(errors.drift, IsZero)) {
    one_way = summed(Terms::kProducts, errors.drift);
    for (size_t i = 0; i < values.size(); ++i)
      errors.drift[i] = std::copysign(errors.drift[i], values[i]);
    outward = summed(Terms::kProducts, errors.drift);
  }
  for (size_t i = 0; i < radius.size(); ++i) {
    sums.radius[i] += radius[i];
    sums.variance[i] += variance[i];
    sums.drift[i] +=
        radius[i] > 1e50 ? radius[i] : std::max(std::abs(one_way[i]), std::abs(outward[i]));
  }
}

}  // namespace

Outputs ProductOperands(const Value& x, const Value& w, const Value& bias,
                        std::optional<size_t> axis) {
  Outputs operands = {x, w};
  if (bias) operands.push_back(bias);
  if (!IsFloat(x.type()) && !IsFloat(w.type())) return operands;
  for (Value& operand : operands) operand = Operand(operand);
  if (QuantizedWeights(w) && !QuantizedWeights(x)) operands[0] = Activations(operands[0], axis);
  return operands;
}

ProductNode::ProductNode(Outputs of) {
  operands = std::move(of);
  type = IsFloat(operands[0].type()) ? operands[0].type() : CommonType(operands[0], operands[1]);
}

void ProductNode::SetBiasAxis(size_t axis) {
  bias_axis_ = axis;
  if (!HasBias()) return;
  Check(operands[2].shape() == Shape{shape[axis]}, "the bias must have one axis, of {} elements",
        shape[axis]);
  Check(IsFloat(type) || !IsFloat(operands[2].type()), "a product of integers has an integer bias");
}

template <class Visit>
void ProductNode::ForEachOutput(Visit visit) const {
  const Lines lines(shape, bias_axis_);
  for (int64_t i = 0; i < lines.count * lines.length;) {
    for (int64_t channel = 0; channel < lines.length; ++channel) {
      for (const int64_t end = i + lines.step; i < end; ++i) visit(i, channel);
    }
  }
}

void ProductNode::Compute(const Arguments<double>& in, std::span<double> out) const {
  SumAll(Terms::kProducts, in[0], in[1], out);
  if (HasBias()) ForEachOutput([&](int64_t i, int64_t channel) { out[i] += in[2][channel]; });
}

void ProductNode::Compute(const Arguments<Precise>& in, std::span<Precise> out) const {
  ForEachOutput([&](int64_t i, int64_t channel) {
    const Pairs pairs = PairsOf(i);
    out[i] = HasBias() ? in[2][channel] : 0;
    for (size_t k = 0; k < pairs.x.size(); ++k) out[i] += in[0][pairs.x[k]] * in[1][pairs.w[k]];
  });
}

std::vector<double> ProductNode::Summed(Terms terms, std::span<const double> x,
                                        std::span<const double> w) const {
  std::vector<double> sums(ElementCount(shape));
  SumAll(terms, x, w, sums);
  return sums;
}

std::span<const double> ProductNode::WeightSizes(Frame& frame) const {
  return SizesOf(frame, operands[1]);
}

// What the errors of x and w do to each sum. Empty if both are exact.
std::optional<SpreadArrays> ProductNode::Carried(Frame& frame) const {
  const Errors x_errors = frame.Received(operands[0]);
  const Errors w_errors = frame.Received(operands[1]);
  if (x_errors.AllExact() && w_errors.AllExact()) return std::nullopt;
  const std::span<const double> x = frame.Values(operands[0]);
  const std::span<const double> w = frame.Values(operands[1]);
  SpreadArrays sums(ElementCount(shape));
  std::vector<double> widest_w(w.begin(), w.end());
  if (!w_errors.AllExact()) {
    SpreadArrays of(w_errors, w);
    for (size_t i = 0; i < w.size(); ++i) widest_w[i] += std::copysign(of.radius[i], w[i]);
    Carry(
        std::move(of), w, [&](Terms terms, const auto& part) { return Summed(terms, x, part); },
        sums);
  }
  if (!x_errors.AllExact()) {
    Uncentre(frame, operands[1], widest_w);
    Carry(
        {x_errors, x}, x,
        [&](Terms terms, const auto& part) { return Summed(terms, part, widest_w); }, sums);
  }
  return sums;
}

// The error of a floating-point sum, one output at a time.
class ProductNode::SumRule {
 public:
  SumRule(const ProductNode& node, Frame& frame)
      : node_(node),
        frame_(frame),
        arithmetic_(frame.arithmetic),
        x_(frame.Values(node.operands[0])),
        w_(frame.Values(node.operands[1])),
        quantized_operands_(std::ranges::count_if(
            std::span(node.operands).first(2),
            [](const Value& operand) { return static_cast<bool>(QuantizedWeights(operand)); })),
        roundings_(RoundingsOf(arithmetic_, node.Reduction()) +
                   static_cast<double>(1 + 3 * quantized_operands_)),
        parts_(static_cast<double>(std::min(node.Parts(), node.Reduction()))),
        part_format_(frame.declared.Narrowed(Intermediate::kPartialSums)),
        narrows_(!FormatOf(node.type).Holds(frame.declared.accumulator)),
        facts_(Facts()),
        transformed_(node.Transformed(frame, facts_)),
        magnitudes_(Noted("magnitudes", Terms::kMagnitudes, SizesOf(frame, node.operands[0]),
                          node.WeightSizes(frame))),
        x_loss_(LossOf(frame, node.operands[0])),
        w_loss_(LossOf(frame, node.operands[1])) {
    if (facts_.random_signs) squares_ = Noted("squares", Terms::kSquares, x_, w_);
    if (x_loss_.half_step > 0) {
      weight_sums_ = Noted("weight sums", Terms::kProducts, std::vector<double>(x_.size(), 1), w_);
    }
    if (arithmetic_.truncates) least_magnitude_ = AlignmentFloor();
    scaled_underflow_ = ScaledUnderflow();
  }

  // `carried` is the error that the operands and the bias bring.
  Error Of(int64_t i, double y, double bias, Spread carried) {
    if (!std::isfinite(y)) [[unlikely]] {
      // Skipping a zero weight, or factoring out a zero point, changes what an infinity gives.
      const bool defined = quantized_operands_ == 0 && !node_.SkipsZeros() && !transformed_;
      if (!signs_in_doubt_) signs_in_doubt_ = DoubtsAnInfinity(0, w_) || DoubtsAnInfinity(1, x_);
      return defined && !*signs_in_doubt_ ? arithmetic_.Nonfinite(y) : Error::Anything();
    }
    const double dot = y - bias;
    const double magnitude = magnitudes_[i] + std::abs(bias) + carried.radius + least_magnitude_;
    if (arithmetic_.MayOverflow(magnitudes_[i] + std::abs(bias))) return Error::Anything();
    if (!(carried.drift < 1e50)) return FromSum(y, carried);
    Spread spread = carried + Shared(i, dot);
    // A factor of 0 hides every sign but this one that the other may be no number.
    if (std::isnan(spread.variance)) return Error::Anything();
    const bool exact =
        carried.radius == 0 && !rewritten_ && arithmetic_.SumsExactly(facts_.granule, magnitude);
    const bool exact_parts = part_format_ == kF64 || (exact && PartsFit(magnitude));
    if (transformed_) spread += transformed_(i, bias);
    if (scaled_underflow_ > 0) spread += Spread::Worst(scaled_underflow_);
    if (!exact || !exact_parts) {
      const SumShape sum = ShapeOf(i, y, bias, magnitude);
      if (!exact) {
        Spread rounding = Rounding(sum);
        if (RepeatsUnderAnotherScale(i)) rounding.drift = rounding.radius;
        if (frame_.Thorough()) {
          rounding += arithmetic_.RepeatedTerm(bias, magnitude, node_.shape[node_.bias_axis_]);
        }
        spread += rounding;
      }
      if (!exact_parts) spread += arithmetic_.SummingParts({parts_, magnitude, sum.partial});
    }
    // Rounding can carry a sum that just fits over the top.
    if (arithmetic_.MayOverflow(magnitude + spread.radius)) return Error::Anything();
    if (bias == 0 || !narrows_) return Error::Around(y, spread);
    // The bias may be added after the sum is rounded to the result's type.
    spread.radius = frame_.Reach(spread);
    Error error = arithmetic_.MayRound(Error::Around(dot, spread), dot, FormatOf(node_.type));
    // Equal sums round alike, whatever bias each then gets.
    if (std::abs(dot - std::exchange(last_dot_, dot)) <= 0x1p-40 * std::abs(dot)) {
      error.drift += std::abs(RoundNearest(dot, FormatOf(node_.type)) - dot);
    }
    error.low = std::min(error.low + bias, y);
    error.high = std::max(error.high + bias, y);
    return error;
  }

 private:
  std::span<const double> Noted(std::string_view topic, Terms terms, std::span<const double> x,
                                std::span<const double> w) {
    return frame_.Note(&node_, topic, [&] { return node_.Summed(terms, x, w); });
  }

  ProductFacts Facts() {
    const Outputs& in = node_.operands;
    const auto symmetric = [&](const Value& operand) {
      return QuantizedWeights(operand).IsSymmetric(frame_);
    };
    const bool as_given = quantized_operands_ == 2 ? symmetric(in[0]) && symmetric(in[1])
                                                   : IsGiven(in[0]) && IsGiven(in[1]);
    return {.granule = std::min(GranuleOf(in[0]) * GranuleOf(in[1]),
                                node_.HasBias() ? frame_.GranuleOf(in[2]) : kInfinity),
            .random_signs = frame_.inputs.random_signs && as_given};
  }

  // Scales and offsets may be applied to partial sums.
  double GranuleOf(const Value& operand) {
    const QuantizedWeights quantized(operand);
    double granule = frame_.GranuleOf(operand);
    for (const Value& factor : quantized ? quantized.Factors() : Outputs()) {
      granule = std::min(granule, frame_.GranuleOf(factor));
    }
    return granule;
  }

  // A tensor core aligns its terms as if no operand were subnormal.
  double AlignmentFloor() {
    const auto least = [&](const Value& operand) {
      const QuantizedWeights quantized(operand);
      return std::max({FormatOf(operand.type()).Tiny(), frame_.declared.operands.Tiny(),
                       quantized ? quantized.LeastNormal(frame_) : 0});
    };
    const Outputs& in = node_.operands;
    const double floor =
        least(in[0]) * frame_.LargestOf(in[1]) + least(in[1]) * frame_.LargestOf(in[0]);
    return std::isfinite(floor) ? floor : 0;
  }

  // A scale above 1 that is applied to a sum also enlarges what its terms lost to underflow.
  double ScaledUnderflow() {
    const QuantizedWeights quantized(node_.operands[1]);
    const double scale = quantized ? frame_.LargestOf(quantized.Factors()[0]) : 0;
    const bool underflows = facts_.granule < scale * arithmetic_.tiny;
    if (!underflows || scale <= 1 || std::isinf(scale)) return 0;
    return 2 * static_cast<double>(node_.Reduction()) * arithmetic_.tiny * (scale - 1);
  }

  // Whether an infinity of `other` may meet an element that can be zero, or of either sign.
  bool DoubtsAnInfinity(int operand, std::span<const double> other) const {
    if (std::ranges::none_of(other, [](double value) { return std::isinf(value); })) return false;
    const UncertainTensor factors(frame_, node_.operands[operand]);
    for (size_t i = 0; i < factors.values.size(); ++i) {
      const auto [value, error] = factors[i];
      if (!error.IsExact(value) && error.low <= 0 && error.high >= 0) return true;
    }
    return false;
  }

  bool PartsFit(double magnitude) const {
    return facts_.granule >= part_format_.Tiny() && magnitude <= part_format_.Largest() &&
           magnitude * part_format_.Roundoff() <= facts_.granule;
  }

  Spread Shared(int64_t i, double dot) const {
    if (x_loss_.relative.radius == 0 && w_loss_.relative.radius == 0) return {};
    Spread spread =
        Arithmetic::Shared(x_loss_.relative, dot) + Arithmetic::Shared(w_loss_.relative, dot);
    if (!weight_sums_.empty()) {
      const double most = x_loss_.half_step * weight_sums_[i];
      spread.variance += most * most / 48;
    }
    return spread;
  }

  SumShape ShapeOf(int64_t i, double y, double bias, double magnitude) {
    // Factoring a zero point out splits each term into two of opposite signs.
    SumShape sum = {roundings_, magnitude,
                    quantized_operands_ > 0 ? magnitude : LargestPartial(y, magnitude)};
    if (facts_.random_signs) {
      // Partial sums are a random walk that ends at the result.
      const double dot = y - bias;
      const double walk = std::sqrt((2 * squares_[i] + dot * dot) / 3) + std::abs(bias);
      sum.partial = std::min(sum.partial, walk + least_magnitude_);
      if (!frame_.Thorough()) return sum;
    }
    if (!coherences_) {
      coherences_.emplace(frame_, &node_, 's', ElementCount(node_.shape), node_.Reduction(),
                          [&](int64_t output) { return TermsOf(output); });
    }
    sum.coherence = (*coherences_)[i];
    return sum;
  }

  std::vector<double> TermsOf(int64_t output) const {
    const Pairs pairs = node_.PairsOf(output);
    std::vector<double> terms(pairs.x.size());
    for (size_t k = 0; k < terms.size(); ++k) terms[k] = x_[pairs.x[k]] * w_[pairs.w[k]];
    return terms;
  }

  // Sums that differ only in a scale, which may be applied after them, round alike. In a longer
  // sum, its coherence covers that.
  bool RepeatsUnderAnotherScale(int64_t i) const {
    if (!frame_.Thorough() || quantized_operands_ == 0 || i == 0) return false;
    if (node_.Reduction() > Arithmetic::kShortSum) return false;
    return std::ranges::equal(TermsOf(i), TermsOf(i - 1), [&](double term, double earlier) {
      const double scaled = term * magnitudes_[i - 1];
      return std::abs(scaled - earlier * magnitudes_[i]) <= 0x1p-40 * std::abs(scaled);
    });
  }

  Spread Rounding(const SumShape& sum) const {
    Spread spread = arithmetic_.Summing(sum);
    if (arithmetic_.truncates && facts_.random_signs) {
      // Truncation drifts with the walk's mean, which is itself random.
      const double drift = sum.roundings * arithmetic_.u * sum.partial;
      spread.variance += drift * drift / 9;
    }
    return spread;
  }

  const ProductNode& node_;
  Frame& frame_;
  const Arithmetic& arithmetic_;
  std::span<const double> x_;
  std::span<const double> w_;
  int64_t quantized_operands_;
  std::optional<bool> signs_in_doubt_;
  double roundings_;  // The terms, the bias, and 3 for each dequantization.
  double parts_;
  FloatFormat part_format_;
  bool narrows_;
  ProductFacts facts_;
  TransformRule transformed_;
  std::span<const double> magnitudes_;
  OperandLoss x_loss_;
  OperandLoss w_loss_;
  std::span<const double> squares_;
  std::span<const double> weight_sums_;
  double least_magnitude_ = 0;
  double scaled_underflow_ = 0;
  double last_dot_ = kNan;
  bool rewritten_ = frame_.MayBeRewritten(&node_);
  std::optional<Coherences> coherences_;
};

Errors ProductNode::Bound(Frame& frame) const {
  const std::span<const double> y = frame.Values(this);
  const std::optional<SpreadArrays> carried = Carried(frame);
  std::optional<UncertainTensor> biases;
  if (HasBias()) biases.emplace(frame, operands[2]);
  const bool exact_bias = !biases || biases->errors.AllExact();
  const double largest_bias = biases ? frame.LargestOf(operands[2]) : 0;
  if (!IsFloat(type) && !carried && exact_bias &&
      frame.LargestOf(this) + largest_bias <= INT32_MAX) {
    return {};
  }
  std::optional<SumRule> rule;
  if (IsFloat(type)) rule.emplace(*this, frame);
  Errors errors(y.size());
  ForEachOutput([&](int64_t i, int64_t channel) {
    const double bias = biases ? biases->values[channel] : 0;
    Spread spread = carried ? (*carried)[i] : Spread{};
    if (!exact_bias) spread += (*biases)[channel].error.About(bias);
    if (!rule) {
      const double most = std::max(std::abs(y[i]), std::abs(y[i] - bias)) + spread.radius;
      errors[i] = most <= INT32_MAX ? FromSum(y[i], spread) : Error::Anything();
    } else if (std::isinf(y[i]) && (carried || !exact_bias)) {
      // An inexact factor of an infinity may be 0.
      errors[i] = Error::Anything();
    } else {
      errors[i] = rule->Of(i, y[i], bias, spread);
    }
  });
  return errors;
}

}  // namespace opcert
