#include "generators/data/patterns.h"

#include <fmt/core.h>

#include "generators/data/uniform.h"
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
  FillWith(tensor, random, [=](Random& from) { return from.WithSign(from.Whole(1, largest)); });
}

void ZeroRows(double zero, Random& random, Tensor& tensor) {
  const RowView rows = tensor.reduced_axes == 0 ? LastAxis(tensor) : RowView(tensor);
  EditRows(tensor, rows, [zero, start = random](double value, int64_t row, int64_t /*position*/) {
    return row > 0 && start.After(row - 1).OneIn(3) ? zero : value;
  });
  random = random.After(rows.Rows() - 1);
}

void FillFloats(std::string_view pattern, double scale, Random& random, Tensor& tensor) {
  if (pattern == "ints") {
    FillNonzeroIntegers(7, random, tensor);
  } else if (pattern == "positive") {
    FillUniform(0, scale, random, tensor);
  } else if (pattern == "negative") {
    FillWith(tensor, random, [=](Random& from) { return -from.Real(0, scale); });
  } else if (pattern == "constant") {
    FillConstant(tensor, random.Real(scale / 4, scale));
  } else if (pattern == "wide") {
    const int64_t reach = FormatOf(tensor.type).Largest() <= kF16.Largest() ? 4 : 12;
    FillWith(tensor, random, [=](Random& from) {
      const double power = Pow2(static_cast<int>(from.Between(-reach, reach)));
      return from.WithSign(from.Real(0.5, 1) * power * scale);
    });
  } else if (pattern == "offset") {
    FillWith(tensor, random, [=](Random& from) { return from.Real(63, 65) * scale; });
  } else if (pattern == "extremes") {
    FillWith(tensor, random, [=](Random& from) { return from.WithSign(scale); });
  } else {
    FillUniform(-scale, scale, random, tensor);
    if (pattern == "zero_rows") ZeroRows(0, random, tensor);
  }
}

void FillQuantized(std::string_view pattern, double zero_point, double limit, Random& random,
                   Tensor& tensor) {
  const double low = std::max(Lowest(tensor.type), -limit);
  const double high = std::min(Highest(tensor.type), limit);
  const double zero = std::clamp(zero_point, low, high);
  if (pattern == "ints" || pattern == "ties") {
    FillWith(tensor, random, [=](Random& from) {
      const double step = from.WithSign(from.Whole(1, 3));
      return std::clamp(zero + step < low || zero + step > high ? zero - step : zero + step, low,
                        high);
    });
  } else if (pattern == "positive") {
    FillWith(tensor, random, [=](Random& from) {
      return from.Whole(std::max(low, std::min(zero, high - 7)), high);
    });
  } else if (pattern == "negative") {
    FillWith(tensor, random, [=](Random& from) {
      return from.Whole(low, std::min(high, std::max(zero, low + 7)));
    });
  } else if (pattern == "constant") {
    FillConstant(tensor, random.Whole(low, high));
  } else if (pattern == "extremes") {
    const auto next = [=, top = random.OneIn(2)](Random& from, std::span<double> one) mutable {
      top = top != from.OneIn(6);
      one[0] = top ? high : low;
    };
    FillInOrder(tensor, random, 1, next);
  } else {
    FillWith(tensor, random, [=](Random& from) { return from.Whole(low, high); });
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
