// The loops have no branches, so that the compiler can vectorize them.
#include "reference/dense/elements.h"

#include <cstring>

#include "reference/tensor/encoding.h"
#include "reference/tensor/tensor.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/dense/elements.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opcert::HWY_NAMESPACE {

// Magnitudes are in the order of their bits, with NaN last.
double LargestMagnitude(std::span<const double> values) {
  int64_t largest = 0;
  for (const double value : values) {
    largest = std::max(largest, std::bit_cast<int64_t>(value) & INT64_MAX);
  }
  return std::bit_cast<double>(std::min(largest, std::bit_cast<int64_t>(kInfinity)));
}

double FinestGranule(std::span<const double> values) {
  auto finest = std::bit_cast<int64_t>(kInfinity);
  for (const double value : values) {
    finest = std::min(finest, std::bit_cast<int64_t>(Granule(value)));
  }
  return std::bit_cast<double>(finest);
}

void RoundToNormal(FloatFormat format, std::span<double> values) {
  const auto tiny = std::bit_cast<int64_t>(format.Tiny());
  const auto largest = std::bit_cast<int64_t>(format.Largest());
  constexpr auto kInfinite = std::bit_cast<int64_t>(kInfinity);
  const int dropped = kF64.digits - format.digits;
  const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
  for (double& value : values) {
    const auto bits = std::bit_cast<int64_t>(value);
    const int64_t size = bits & INT64_MAX;
    const auto own = static_cast<uint64_t>(std::max(size, tiny));
    const auto rounded =
        static_cast<int64_t>((own + below_half + (own >> dropped & 1)) >> dropped << dropped);
    const int64_t stored = rounded > largest ? kInfinite : rounded;
    const int64_t kept = size > kInfinite ? size : stored;
    value = std::bit_cast<double>((size == 0 ? 0 : kept) | (bits & INT64_MIN));
  }
}

void RoundToMini(ElementType type, std::span<double> values) {
  const FloatFormat format = FormatOf(type);
  if (!format.HasZero() || !std::isfinite(LargestMagnitude(values))) {
    for (double& value : values) {
      if (std::isfinite(value)) value = std::clamp(value, Lowest(type), Highest(type));
      value = RoundTo(type, value);
    }
    return;
  }
  const auto tiny = std::bit_cast<int64_t>(format.Tiny());
  const auto largest = std::bit_cast<int64_t>(format.Largest());
  const double to_shift = 0x1.8p53 * format.Roundoff();
  const double zero = format.HasMinusZero() ? -0.0 : 0.0;  // Adding +0 makes -0 positive.
  for (double& value : values) {
    const auto bits = std::bit_cast<int64_t>(value);
    const int64_t size = std::min(bits & INT64_MAX, largest);
    const int64_t binade = std::max(size, tiny) & std::bit_cast<int64_t>(kInfinity);
    const double shift = to_shift * std::bit_cast<double>(binade);
    const double rounded = (std::bit_cast<double>(size) + shift) - shift;
    value = std::bit_cast<double>(std::bit_cast<int64_t>(rounded) | (bits & INT64_MIN)) + zero;
  }
}

template <ElementType kType, class Word>
void EncodeAs(std::span<const double> values, char* HWY_RESTRICT bytes) {
  // Or the type's row would be read again for each element, and the loop would stay scalar.
  constexpr Encoding kEncoding = kType;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto word = static_cast<Word>(Encode(kEncoding, values[i]));
    std::memcpy(bytes + i * sizeof word, &word, sizeof word);
  }
}

template <ElementType kType, class Word>
void DecodeAs(const char* HWY_RESTRICT bytes, std::span<double> values) {
  constexpr Encoding kEncoding = kType;
  for (size_t i = 0; i < values.size(); ++i) {
    Word word;
    std::memcpy(&word, bytes + i * sizeof word, sizeof word);
    values[i] = Decode(kEncoding, word);
  }
}

void EncodeAll(ElementType type, std::span<const double> values, char* bytes) {
  WithWord(type, [&]<class Word>(auto own, Word /*size*/) {
    EncodeAs<decltype(own)::value, Word>(values, bytes);
  });
}

void DecodeAll(ElementType type, const char* bytes, std::span<double> values) {
  WithWord(type, [&]<class Word>(auto own, Word /*size*/) {
    DecodeAs<decltype(own)::value, Word>(bytes, values);
  });
}

}  // namespace opcert::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert {

HWY_EXPORT(LargestMagnitude);
HWY_EXPORT(FinestGranule);
HWY_EXPORT(RoundToNormal);
HWY_EXPORT(RoundToMini);
HWY_EXPORT(EncodeAll);
HWY_EXPORT(DecodeAll);

double LargestMagnitude(std::span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(LargestMagnitude)(values);
}

double FinestGranule(std::span<const double> values) {
  return HWY_DYNAMIC_DISPATCH(FinestGranule)(values);
}

void RoundToNormal(FloatFormat format, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(RoundToNormal)(format, values);
}

void RoundToMini(ElementType type, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(RoundToMini)(type, values);
}

void EncodeAll(ElementType type, std::span<const double> values, char* bytes) {
  HWY_DYNAMIC_DISPATCH(EncodeAll)(type, values, bytes);
}

void DecodeAll(ElementType type, const char* bytes, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(DecodeAll)(type, bytes, values);
}

}  // namespace opcert
#endif
