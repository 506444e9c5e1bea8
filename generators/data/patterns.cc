#include "generators/data/patterns.h"

#include <fmt/core.h>

#include "reference/input_error.h"

namespace opcert {

Key DataKey(const std::vector<std::string>& own) {
  std::vector<std::string> words = {"uniform", "ints",   "positive",  "negative", "constant",
                                    "wide",    "offset", "zero_rows", "extremes"};
  words.insert(words.end(), own.begin(), own.end());
  return WordKey("data", words);
}

Schema QuantizationKeys(std::string_view tensor) {
  return {OptionalKey(fmt::format("{}scale", tensor), Key::Kind::kReal),
          OptionalKey(fmt::format("{}zero", tensor), Key::Kind::kInt)};
}

void FillNonzeroIntegers(double largest, Random& random, Tensor& tensor) {
  FillWith(tensor, [&] { return random.WithSign(random.Whole(1, largest)); });
}

void ZeroRows(double zero, Random& random, Tensor& tensor) {
  TensorSpec spec = tensor;
  if (spec.reduced_axes == 0) spec.reduced_axes = 1U << (spec.shape.size() - 1);
  const RowView rows(spec);
  for (int64_t row = 1; row < rows.Rows(); ++row) {
    if (!random.OneIn(3)) continue;
    for (int64_t k = 0; k < rows.Length(); ++k) tensor.values[rows.Index(row, k)] = zero;
  }
}

void FillFloats(std::string_view pattern, double scale, Random& random, Tensor& tensor) {
  if (pattern == "ints") {
    FillNonzeroIntegers(7, random, tensor);
  } else if (pattern == "positive") {
    FillWith(tensor, [&] { return random.Real(0, scale); });
  } else if (pattern == "negative") {
    FillWith(tensor, [&] { return -random.Real(0, scale); });
  } else if (pattern == "constant") {
    const double value = random.Real(scale / 4, scale);
    FillWith(tensor, [&] { return value; });
  } else if (pattern == "wide") {
    const int64_t reach = FormatOf(tensor.type).Largest() <= kF16.Largest() ? 4 : 12;
    FillWith(tensor, [&] {
      const double power = Pow2(static_cast<int>(random.Between(-reach, reach)));
      return random.WithSign(random.Real(0.5, 1) * power * scale);
    });
  } else if (pattern == "offset") {
    FillWith(tensor, [&] { return random.Real(63, 65) * scale; });
  } else if (pattern == "extremes") {
    FillWith(tensor, [&] { return random.WithSign(scale); });
  } else {
    FillWith(tensor, [&] { return random.Real(-scale, scale); });
    if (pattern == "zero_rows") ZeroRows(0, random, tensor);
  }
}

void FillQuantized(std::string_view pattern, double zero_point, double limit, Random& random,
                   Tensor& tensor) {
  const double low = std::max(Lowest(tensor.type), -limit);
  const double high = std::min(Highest(tensor.type), limit);
  const double zero = std::clamp(zero_point, low, high);
  if (pattern == "ints" || pattern == "ties") {
    FillWith(tensor, [&] {
      const double step = random.WithSign(random.Whole(1, 3));
      return std::clamp(zero + step < low || zero + step > high ? zero - step : zero + step, low,
                        high);
    });
  } else if (pattern == "positive") {
    FillWith(tensor, [&] { return random.Whole(std::max(low, std::min(zero, high - 7)), high); });
  } else if (pattern == "negative") {
    FillWith(tensor, [&] { return random.Whole(low, std::min(high, std::max(zero, low + 7))); });
  } else if (pattern == "constant") {
    const double value = random.Whole(low, high);
    FillWith(tensor, [&] { return value; });
  } else if (pattern == "extremes") {
    bool top = random.OneIn(2);
    FillWith(tensor, [&] {
      top = top != random.OneIn(6);
      return top ? high : low;
    });
  } else {
    FillWith(tensor, [&] { return random.Whole(low, high); });
    if (pattern == "zero_rows") ZeroRows(zero, random, tensor);
  }
}

double ZeroPointOf(const Params& params, std::string_view tensor, ElementType type) {
  const std::string key = fmt::format("{}zero", tensor);
  if (!params.Has(key)) return Middle(type);
  const auto zero_point = static_cast<double>(params.Int(key));
  if (zero_point < Lowest(type) || zero_point > Highest(type)) {
    throw InputError(fmt::format("{}={} is outside {}, which holds {} to {}", key, zero_point,
                                 Name(type), Lowest(type), Highest(type)));
  }
  return zero_point;
}

double ScaleOf(const Params& params, std::string_view tensor, double automatic) {
  const std::string key = fmt::format("{}scale", tensor);
  return params.Has(key) ? params.Real(key) : automatic;
}

}  // namespace opcert
