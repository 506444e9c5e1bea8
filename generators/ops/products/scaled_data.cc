#include "generators/ops/products/scaled_data.h"

#include "generators/data/patterns.h"

namespace opcert {
namespace {

// The largest magnitude that the pattern gives a quantized tensor.
double ReachOf(std::string_view pattern, ElementType type) {
  if (pattern == "ints") return 1;
  // Half of these are subnormal.
  if (pattern == "small" && IsFloat(type)) return 2 * FormatOf(type).Tiny();
  const bool whole = pattern == "wide" || pattern == "extremes";
  // With all of e5m2's range, scales would be too small for an f16.
  return whole ? Highest(type) : std::min(Highest(type), kE4m3fn.Largest());
}

// A weight shares only the patterns whose point is what both operands do together.
std::string_view ElementPattern(std::string_view pattern, bool is_weight) {
  if (pattern == "offset") pattern = is_weight ? "uniform" : "positive";
  return is_weight && (pattern == "negative" || pattern == "zero_rows") ? "uniform" : pattern;
}

void FillElements(std::string_view pattern, double reach, Random& random, Tensor& tensor) {
  if (!IsFloat(tensor.type)) return FillQuantized(pattern, 0, kInfinity, random, tensor);
  if (pattern == "ints") {
    // As far as the type has every whole number.
    const double largest = std::min(7.0, Pow2(FormatOf(tensor.type).digits));
    return FillNonzeroIntegers(largest, random, tensor);
  }
  if (pattern != "wide") return FillFloats(pattern, reach, random, tensor);
  // Every code is about as likely as any other.
  FillWith(tensor, random, [reach, format = FormatOf(tensor.type)](Random& from) {
    const auto exponent =
        static_cast<int>(from.Between(format.min_exponent - 1, format.max_exponent));
    const double fraction = from.Real(0, 1);
    const double magnitude =
        exponent < format.min_exponent ? fraction * format.Tiny() : (1 + fraction) * Pow2(exponent);
    return from.WithSign(std::min(magnitude, reach));
  });
}

// Neighbours differ by much more than any tolerance, and none hides the rest.
void FillScales(bool exact, double largest, Random& random, Tensor& tensor) {
  FillWith(tensor, random, [=](Random& from) {
    const double power = largest * Pow2(static_cast<int>(from.Between(-2, 0)));
    return exact ? power : power * from.Real(0.5, 1);
  });
}

}  // namespace

void FillScaled(std::string_view pattern, double size, Random& random,
                const ScaledOperand& operand) {
  const bool exact = pattern == "ints";
  const double reach = ReachOf(pattern, operand.elements.type);
  FillElements(ElementPattern(pattern, operand.is_weight), reach, random, operand.elements);
  if (!operand.tensor_scale) return FillScales(exact, size / reach, random, operand.scales);
  const double scale_reach = ReachOf(pattern, operand.scales.type);
  FillScales(exact, scale_reach, random, operand.scales);
  FillScales(exact, 2 * size / reach / scale_reach, random, *operand.tensor_scale);
}

}  // namespace opcert
