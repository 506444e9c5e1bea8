#include "reference/primitives/products/operand.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/quantization/dequantize.h"
#include "reference/primitives/source.h"
#include "reference/program/region.h"
#include "reference/program/tiling.h"

namespace opcert {
namespace {

class OperandNode : public Identity {
 public:
  using Identity::Identity;

  Record Save() const override { return {"operand"}; }
  bool OnlySelects() const override { return true; }
  Value Region(const Box& box, Slicer& slicer) const override {
    return Operand(slicer(operands[0], box));
  }

  // The relative error of each element.
  Spread Narrowing(Frame& frame) const {
    const FloatFormat format = frame.declared.operands;
    const QuantizedWeights quantized(operands[0]);
    const FloatFormat between = quantized ? frame.declared.intermediates : kF64;
    // A scale may be rounded, and then its product.
    const Spread once = Loses(frame, format) ? frame.arithmetic.OperandNarrowing() : Spread{};
    return once + (quantized ? once : Spread{}) +
           (Loses(frame, between) ? frame.arithmetic.Narrowing(between) : Spread{});
  }

  Errors Bound(Frame& frame) const override {
    const QuantizedWeights quantized(operands[0]);
    Errors received = quantized ? Errors() : frame.Received(operands[0]);
    const Spread relative = Narrowing(frame);
    if (relative.radius == 0) return received;
    const std::span<const double> values = frame.Values(this);
    const std::span<const double> sizes = quantized ? quantized.Magnitudes(frame) : values;
    const FloatFormat format = frame.declared.operands;
    const FloatFormat range = format == kF64 || (quantized && frame.declared.intermediates == kF16)
                                  ? frame.declared.intermediates
                                  : format;
    const std::vector<double> limits =
        quantized ? quantized.UnderflowLimits(frame, range.Tiny()) : std::vector<double>();
    return EachError(values.size(), [&](size_t i) {
      const Error error = received.At(i, values[i]);
      if (!std::isfinite(values[i])) return error;
      if (error.HasNoBound()) {
        return std::abs(values[i]) > range.Largest() ? Error::Anything() : error;
      }
      if (!quantized && error.IsExact(values[i]) && Arithmetic::Fits(values[i], format)) {
        return error;
      }
      const double radius = error.About(values[i]).radius;
      const double size = std::abs(sizes[i]) + radius;
      if (size > range.Largest()) return Error::Anything();
      const double tiny = quantized ? limits[i] : range.Tiny();
      const bool underflows = std::abs(values[i]) - radius < tiny;
      const double lost = underflows ? std::min(std::abs(values[i]) + radius, tiny) : 0;
      return error.Widened(relative * size + Spread::Worst(lost));
    });
  }

 private:
  bool Loses(Frame& frame, FloatFormat format) const {
    if (format == kF64 || (IsFloat(type) && format.Holds(FormatOf(type)))) return false;
    const auto misfit = [&](const Value& value) {
      return std::ranges::any_of(frame.Values(value), [&](double element) {
        return std::isfinite(element) && !Arithmetic::Fits(element, format);
      });
    };
    const QuantizedWeights quantized(operands[0]);
    return misfit(operands[0]) || (quantized && std::ranges::any_of(quantized.Factors(), misfit)) ||
           (!quantized && !IsGiven(operands[0]));
  }
};

// A scale may depend on the whole tensor, so a region remembers what it is part of.
class ActivationsNode : public Identity {
 public:
  ActivationsNode(const Value& x, std::optional<size_t> axis, Value whole = {})
      : Identity(x), axis_(axis), whole_(std::move(whole)) {}

  Record Save() const override {
    return {"activations", {{"axis", axis_ ? static_cast<int64_t>(*axis_) : -1}}};
  }
  bool OnlySelects() const override { return true; }
  // Each element may get an error, so a tall and narrow region is not cheap.
  int64_t Price() const override { return Product({256, ElementCount(shape)}); }

  // Only of an input, whose largest element is known without the errors of all the others.
  Value Region(const Box& box, Slicer& slicer) const override {
    const bool cuts_blocks = axis_ && box.shape[*axis_] < shape[*axis_];
    if (ElementCount(shape) <= kFewElements || cuts_blocks || !IsGiven(operands[0])) return {};
    return Apply<ActivationsNode>(slicer(operands[0], box), axis_, whole_ ? whole_ : operands[0]);
  }

  bool HasBlocks(const Declarations& declared) const {
    return axis_ && declared.activation_block > 0;
  }

  // Of the whole tensor if this region shares its scale with the rest, and else 0.
  double LargestBeyond(Frame& frame) const {
    if (!whole_ || HasBlocks(frame.declared)) return 0;
    return frame.Note(this, "largest beyond", [&] {
      double largest = 0;
      const Tiling blocks(whole_);
      for (int64_t block = 0; block < blocks.Count(); ++block) {
        const Program part({RegionOf(whole_, blocks[block])});
        const Evaluation<double> evaluation(part, frame.inputs);
        for (const double value : evaluation.Output(0)) {
          largest = std::isnan(value) ? kInfinity : std::max(largest, std::abs(value));
        }
      }
      return std::vector{largest};
    })[0];
  }

  // For each unit of the largest magnitude that shares a scale. The coarsest scheme is symmetric.
  static double HalfStep(const Declarations& declared) {
    if (declared.activation_bits == 0) return 0;
    return 0.5 / Steps(declared) + 8 * kF32.Roundoff();
  }
  static Spread ScaleError(const Declarations& declared) {
    const double v = declared.activation_bits ? declared.activation_scale.Roundoff() : 0;
    return {v, v * v / 3, 0};
  }

  Errors Bound(Frame& frame) const override {
    Errors received = frame.Received(operands[0]);
    const Declarations& declared = frame.declared;
    if (declared.activation_bits == 0) return received;
    const std::span<const double> values = frame.Values(this);
    const bool blocks = HasBlocks(declared);
    const Lines lines = blocks ? Lines(shape, *axis_) : Lines({std::ssize(values)}, 0);
    const int64_t block = blocks ? declared.activation_block : lines.length;
    const double beyond = LargestBeyond(frame) * (1 + frame.arithmetic.OperandNarrowing().radius);
    Errors errors(values.size());
    for (int64_t line = 0; line < lines.count; ++line) {
      for (int64_t first = 0; first < lines.length; first += block) {
        const int64_t count = std::min(block, lines.length - first);
        const int64_t start = lines.Start(line) + first * lines.step;
        const int64_t end = start + count * lines.step;
        double largest = beyond;
        for (int64_t i = start; i < end; i += lines.step) {
          const Error error = received.At(i, values[i]);
          largest = std::isnan(values[i] + error.variance)
                        ? kInfinity
                        : std::max({largest, -error.low, error.high});
        }
        for (int64_t i = start; i < end; i += lines.step) {
          errors[i] =
              Quantized(frame.arithmetic, received.At(i, values[i]), largest, blocks ? count : 1);
        }
      }
    }
    return errors;
  }

 private:
  static double Steps(const Declarations& declared) {
    return Pow2(static_cast<int>(declared.activation_bits) - 1) - 1;
  }

  // `sharing` terms have one scale, so its error counts as if they all had one sign.
  static Error Quantized(const Arithmetic& arithmetic, const Error& error, double largest,
                         int64_t sharing) {
    const Declarations& declared = arithmetic.declared;
    const double scale = largest / Steps(declared);
    if (!(scale <= declared.activation_scale.Largest())) return Error::Anything();
    const double size = std::max(-error.low, error.high);
    const double half = largest * HalfStep(declared);
    // What is below half a step is lost whole, and not by chance.
    Spread spread = size <= half ? Spread::Worst(size) : Spread{half, half * half / 3, 0};
    Spread scaling = ScaleError(declared) * (size + spread.radius);
    scaling.variance *= static_cast<double>(sharing);
    if (scale > 0 && scale < declared.activation_scale.Tiny()) {
      const double lost = std::min(1.0, arithmetic.Underflow(declared.activation_scale) / scale);
      scaling += Spread::Worst(lost * (size + spread.radius));
    }
    return error.Widened(spread + scaling);
  }

  static constexpr int64_t kFewElements = 1 << 16;

  std::optional<size_t> axis_;
  Value whole_;
};

}  // namespace

Value Operand(const Value& x) { return Apply<OperandNode>(x); }

Value Activations(const Value& x, std::optional<size_t> axis) {
  return Apply<ActivationsNode>(x, axis);
}

OperandLoss LossOf(Frame& frame, const Value& operand) {
  OperandLoss loss;
  for (const Value* at = &operand; (*at)->IsIdentity() || IsView(*at);
       at = (*at)->operands.data()) {
    if (const auto* narrowed = dynamic_cast<const OperandNode*>(at->get())) {
      loss.relative += narrowed->Narrowing(frame);
    } else if (const auto* quantized = dynamic_cast<const ActivationsNode*>(at->get());
               quantized && frame.declared.activation_bits) {
      loss.relative += ActivationsNode::ScaleError(frame.declared);
      loss.half_step = std::max(frame.LargestOf(*at), quantized->LargestBeyond(frame)) *
                       ActivationsNode::HalfStep(frame.declared);
    }
  }
  return loss;
}

std::vector<Loader> OperandLoaders() {
  return {{"operand", 1, 1, [](const Record&, const Outputs& in) { return Operand(in[0]); }},
          {"activations", 1, 1, [](const Record& r, const Outputs& in) {
             const int64_t axis = r.Int("axis");
             return Activations(in[0], axis < 0 ? std::nullopt : std::optional(in[0].Axis(axis)));
           }}};
}

}  // namespace opcert
