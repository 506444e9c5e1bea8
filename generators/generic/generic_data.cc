#include "generators/generic/generic_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "generators/data/patterns.h"
#include "reference/input_error.h"
#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

// Wider integers stay small, so that their sums and products fit.
constexpr double kIntegerLimit = 255;

struct Domain {
  double low;
  double high;
};

// Both ends are values of the type.
Domain DomainOf(const TensorPattern& input, const Sizes& sizes, ElementType type) {
  const bool real = IsFloat(type);
  const auto limit = static_cast<double>(input.limit.Of(sizes.values));
  switch (input.role) {
    case InputRole::kPositive:
    case InputRole::kScale:
      if (IsMiniFloat(type)) return {FormatOf(type).Ulp(0), Highest(type)};
      return {real ? FormatOf(type).Tiny() : 1, Highest(type)};
    case InputRole::kProbability:
    case InputRole::kMask:
      return {0, 1};
    case InputRole::kRange:
      if (!real) return {std::ceil(input.low), std::floor(input.high)};
      return {RoundUp(input.low, FormatOf(type)), RoundDown(input.high, FormatOf(type))};
    case InputRole::kIndex:
    case InputRole::kUnique:
      return {0, std::min(limit - 1, Highest(type))};
    case InputRole::kOffsets:
      return {0, limit};
    case InputRole::kLength:
      return {1, std::min(limit, Highest(type))};
    default:
      return {-kInfinity, kInfinity};
  }
}

double ScaleOfPattern(std::string_view pattern) {
  if (pattern == "broad") return 6;
  return pattern == "large" ? 1000 : pattern == "small" ? 0x1p-8 : 1;
}

// Of variance 1. A sum is the same on every machine, as a logarithm is not.
double Bell(Random& random) {
  double sum = 0;
  for (int term = 0; term < 3; ++term) sum += random.Real(-1, 1);
  return sum;
}

// One in each row, of a size from `least` to twice that.
void PlantOutliers(double least, Random& random, Tensor& tensor) {
  const int64_t length = tensor.shape.back();
  std::vector<Planting> outliers;
  for (int64_t start = 0; start < ElementCount(tensor.shape); start += length) {
    const int64_t position = random.OneIn(3) ? length - 1 : random.Between(0, length - 1);
    const double outlier = random.WithSign(random.Real(least, 2 * least));
    outliers.push_back({start + position, IsFloat(tensor.type) ? outlier : std::trunc(outlier)});
  }
  Plant(tensor, std::move(outliers));
}

void FillActivations(std::string_view pattern, Random& random, Tensor& tensor) {
  if (pattern == "normal") return FillWith(tensor, random, Bell);
  FillFloats(pattern, ScaleOfPattern(pattern), random, tensor);
  if (pattern == "outliers") PlantOutliers(32, random, tensor);
}

// So few values go round that the type's own range sets the scale.
void FillMini(std::string_view pattern, Random& random, Tensor& tensor) {
  const FloatFormat format = FormatOf(tensor.type);
  if (pattern == "wide") {
    const auto top = static_cast<int64_t>(Encode(tensor.type, format.Largest()));
    return FillWith(tensor, random, [top, type = tensor.type](Random& from) {
      return from.WithSign(Decode(type, from.Between(0, top)));
    });
  }
  if (pattern == "offset") {
    return FillWith(tensor, random, [](Random& from) { return from.Real(3, 5); });
  }
  const double usual = std::clamp(ScaleOfPattern(pattern), 4 * format.Tiny(), format.Largest());
  const double scale = pattern == "large" || pattern == "extremes" ? format.Largest()
                       : pattern == "small"                        ? 2 * format.Tiny()
                                                                   : usual;
  FillFloats(pattern, scale, random, tensor);
  if (pattern == "outliers") PlantOutliers(32, random, tensor);
}

// Parameters share the patterns whose point is the sum of all terms, and are ordinary in the rest.
std::string_view ParameterPattern(std::string_view pattern) {
  return pattern == "ints" || pattern == "positive" || pattern == "constant" ? pattern : "uniform";
}

// Near 1, and never so near 0 that it would hide what it multiplies.
void FillGains(std::string_view pattern, Random& random, Tensor& tensor) {
  if (pattern == "ints") return FillNonzeroIntegers(3, random, tensor);
  const bool signs = pattern == "uniform";
  FillWith(tensor, random, [=](Random& from) {
    const double gain = from.Real(0.5, 1.5);
    return signs ? from.WithSign(gain) : gain;
  });
}

void FillScales(std::string_view pattern, Random& random, Tensor& tensor) {
  const bool exact = pattern == "ints";
  FillWith(tensor, random, [=](Random& from) {
    const double power = Pow2(static_cast<int>(from.Between(-6, 1)));
    return exact ? power : power * from.Real(0.5, 1);
  });
}

void FillBetween(std::string_view pattern, Domain domain, bool whole, Random& random,
                 Tensor& tensor) {
  const auto any = [=, exact = pattern == "ints"](Random& from) {
    if (whole) return from.Whole(domain.low, domain.high);
    // Sixteenths of the range are exact, if its ends are.
    const double share = exact ? from.Whole(1, 15) / 16 : from.Real(0, 1);
    return domain.low + (domain.high - domain.low) * share;
  };
  const double first = any(random);
  if (pattern == "constant") return FillConstant(tensor, first);
  FillWith(tensor, random, [=, extremes = pattern == "extremes"](Random& from) {
    const bool at_end = extremes || (whole && from.OneIn(16));
    return !at_end ? any(from) : from.OneIn(2) ? domain.low : domain.high;
  });
}

void FillMask(std::string_view pattern, Random& random, Tensor& tensor) {
  const bool full = pattern == "positive" || pattern == "constant";
  const bool sparse = pattern == "negative";
  FillWith(tensor, random, [=](Random& from) { return full || from.OneIn(4) == sparse ? 1 : 0; });
  if (pattern == "zero_rows") ZeroRows(0, random, tensor);
}

// The start of a shuffle of all indices, of which only those that moved are kept.
void FillUnique(Domain domain, Random& random, Tensor& tensor) {
  tensor = BlankTensor(tensor, true);
  std::unordered_map<int64_t, int64_t> moved;
  const auto at = [&](int64_t place) { return moved.try_emplace(place, place).first->second; };
  for (int64_t i = 0; i < std::ssize(tensor.values); ++i) {
    const int64_t chosen = random.Between(i, static_cast<int64_t>(domain.high));
    tensor.values[i] = static_cast<double>(at(chosen));
    moved[chosen] = at(i);
  }
}

// Parts of one size, or of any: among those, some are empty and some hold one element.
void FillOffsets(std::string_view pattern, Domain domain, Random& random, Tensor& tensor) {
  tensor = BlankTensor(tensor, true);
  std::vector<double>& offsets = tensor.values;
  const auto parts = static_cast<double>(offsets.size() - 1);
  for (size_t i = 1; i < offsets.size(); ++i) {
    const double near = std::min(offsets[i - 1] + random.Whole(0, 1), domain.high);
    offsets[i] = pattern == "constant" ? std::floor(domain.high * static_cast<double>(i) / parts)
                 : random.OneIn(4)     ? near
                                       : random.Whole(0, domain.high);
  }
  offsets.back() = domain.high;
  std::ranges::sort(offsets);
}

void Fill(InputRole role, Domain domain, std::string_view pattern, int64_t reduction,
          Random& random, Tensor& tensor) {
  const bool real = IsFloat(tensor.type);
  switch (tensor.type == ElementType::kBool ? InputRole::kMask : role) {
    case InputRole::kMask:
      return FillMask(pattern, random, tensor);
    case InputRole::kUnique:
      return FillUnique(domain, random, tensor);
    case InputRole::kOffsets:
      return FillOffsets(pattern, domain, random, tensor);
    case InputRole::kIndex:
    case InputRole::kLength:
    case InputRole::kRange:
      return FillBetween(pattern, domain, !real, random, tensor);
    case InputRole::kProbability:
      // Both p and 1 - p have a logarithm, in every type.
      return FillBetween(pattern, {0x1p-8, 1 - 0x1p-8}, false, random, tensor);
    case InputRole::kScale:
      return FillScales(pattern, random, tensor);
    default:
      break;
  }
  const std::string_view shared = ParameterPattern(pattern);
  if (!real) {
    FillQuantized(pattern, Middle(tensor.type), kIntegerLimit, random, tensor);
    // What 32 bits cannot hold, and yet sums exactly.
    const bool reaches = pattern == "outliers" || pattern == "large" || pattern == "wide";
    if (reaches && Bits(tensor.type) > 32) PlantOutliers(0x1p34, random, tensor);
  } else if (Lowest(tensor.type) > 0) {
    const int64_t reach = pattern == "wide" ? 40 : 4;
    FillWith(tensor, random,
             [reach](Random& from) { return Pow2(static_cast<int>(from.Between(-reach, reach))); });
  } else if (IsMiniFloat(tensor.type) && role != InputRole::kGain) {
    const bool parameter = role == InputRole::kWeight || role == InputRole::kBias;
    FillMini(parameter ? shared : pattern, random, tensor);
  } else if (role == InputRole::kWeight) {
    // About 1 / sqrt(terms), so that sums stay the size of the activations.
    FillFloats(shared, Pow2(-Exponent(static_cast<double>(reduction)) / 2), random, tensor);
  } else if (role == InputRole::kGain) {
    FillGains(shared, random, tensor);
  } else if (role == InputRole::kBias) {
    FillFloats(shared, std::min(ScaleOfPattern(pattern), 1.0), random, tensor);
  } else {
    FillActivations(pattern, random, tensor);
  }
  if (role != InputRole::kPositive) return;
  Edit(tensor, [](double value, int64_t /*index*/) { return value == 0 ? 1 : std::abs(value); });
}

}  // namespace

Schema GenericDataKeys() { return {DataKey({"normal", "broad", "large", "small", "outliers"})}; }

void DrawGenericData(Dice& dice, const Signature& signature, Params& params) {
  // Among thousands of equal terms, a few can go missing unseen.
  const int outliers = dice.Since(3) && signature.reduction > 4096 ? 100 : 4;
  params.SetWord("data", dice.WeightedWord("data", {{16, "uniform"},
                                                    {14, "normal"},
                                                    {14, "broad"},
                                                    {10, "ints"},
                                                    {7, "positive"},
                                                    {4, "negative"},
                                                    {4, "constant"},
                                                    {5, "wide"},
                                                    {5, "offset"},
                                                    {4, "zero_rows"},
                                                    {2, "extremes"},
                                                    {4, "large"},
                                                    {7, "small"},
                                                    {outliers, "outliers"}}));
}

void FillByRole(const SymbolicOp& op, const Params& params, const Signature& signature,
                Inputs& inputs) {
  const Sizes sizes = op.SizesOf(params);
  const TensorPattern derived;
  for (Tensor& tensor : inputs.tensors) {
    const auto listed = std::ranges::find(op.Tensors(), tensor.name, &SymbolicOp::Input::name);
    const TensorPattern& input = listed == op.Tensors().end() ? derived : *listed;
    const Domain domain = DomainOf(input, sizes, tensor.type);
    Random random = StreamOf(params, tensor.name);
    Fill(input.role, domain, params.Word("data"), signature.reduction, random, tensor);
    if (std::isinf(domain.low)) continue;
    Edit(tensor, [domain](double value, int64_t /*index*/) {
      return std::clamp(value, domain.low, domain.high);
    });
  }
}

void CheckDomain(const TensorPattern& input, const Sizes& sizes, const TensorSpec& spec,
                 std::span<const double> values) {
  const Domain domain = DomainOf(input, sizes, spec.type);
  if (std::isinf(domain.low)) return;
  for (const double value : values) {
    const bool between_flags = input.role == InputRole::kMask && value != std::floor(value);
    if (value >= domain.low && value <= domain.high && !between_flags) continue;
    throw InputError(fmt::format("values.{} has {}, but its role takes {} {} {}", spec.name, value,
                                 domain.low, input.role == InputRole::kMask ? "or" : "to",
                                 domain.high));
  }
  if (input.role == InputRole::kOffsets &&
      (values.front() != 0 || values.back() != domain.high || !std::ranges::is_sorted(values))) {
    throw InputError(
        fmt::format("values.{} must run from 0 to {}, and never fall", spec.name, domain.high));
  }
  if (input.role != InputRole::kUnique) return;
  if (std::ssize(std::set(values.begin(), values.end())) < ElementCount(spec.shape)) {
    throw InputError(fmt::format("values.{} repeats an index, but they must differ", spec.name));
  }
}

}  // namespace opcert
