#include "generators/data/domain_data.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "generators/data/patterns.h"

namespace opcert {
namespace {

double AnyPower(Random& random, int low, int high) {
  return Pow2(static_cast<int>(random.Between(low, high)));
}

// Each exponent is as likely as any other. `share` is how much of their range is used.
double AnyBinade(ElementType type, double share, Random& random) {
  const FloatFormat format = FormatOf(type);
  const auto part = [&](int exponent) { return static_cast<int>(share * exponent); };
  const double power = IsFloat(type)
                           ? AnyPower(random, part(format.min_exponent), part(format.max_exponent))
                           : AnyPower(random, 0, MagnitudeBits(type) - (share < 1 ? 2 : 1));
  const double size = std::min(power * random.Real(1, 2), Highest(type));
  return random.WithSign(IsFloat(type) ? size : std::floor(size));
}

// The nearest value of the type, or half the time the one before or after it.
double AtOrBeside(ElementType type, double value, Random& random) {
  const double at = RoundTo(type, std::clamp(value, Lowest(type), Highest(type)));
  const double side = std::array{-1.0, 0.0, 0.0, 1.0}[random.Between(0, 3)];
  if (!IsFloat(type)) return at + side;
  if (at == 0) return at;
  const double step = FormatOf(type).Ulp(at + side * std::abs(at) * 0x1p-40);
  return std::clamp(at + side * step, Lowest(type), Highest(type));
}

// Where functions have their poles, kinks and ties, and kernels their branches and limits.
double AnyLandmark(ElementType type, Random& random) {
  if (!IsFloat(type)) {
    const int bits = MagnitudeBits(type);
    return random.OneIn(3) ? std::array{0.0, 1.0, Pow2(bits)}[random.Between(0, 2)]
                           : AnyPower(random, 1, bits);
  }
  using std::numbers::ln2;
  const FloatFormat format = FormatOf(type);
  const auto any_whole = [&] { return random.Whole(0, AnyPower(random, 0, format.digits - 1)); };
  switch (random.Between(0, 5)) {
    case 0:
      return std::array{
          0.0, 0.0, 0.5, 1.0, 1.0, format.Tiny(), format.Largest()}[random.Between(0, 6)];
    case 1:
      // Where an exponential leaves the type, or is lost beside 1.
      return std::array{format.max_exponent + 1, -format.min_exponent,
                        format.digits}[random.Between(0, 2)] *
             ln2;
    case 2:
      return AnyPower(random, -format.digits - 1, std::min(format.max_exponent, 65));
    case 3:
      return any_whole() * std::numbers::pi / 2;
    case 4:
      return any_whole() + 0.5;
    default:
      return any_whole();
  }
}

// Of one sign or of both, and all of one size, at which the sum of their squares fits in f32.
void FillScaled(Random shared, int64_t terms, Random& random, Tensor& tensor) {
  const bool real = IsFloat(tensor.type);
  const FloatFormat format = FormatOf(tensor.type);
  const int room =
      MagnitudeBits(tensor.type) - static_cast<int>(std::bit_width(static_cast<uint64_t>(terms)));
  const double scale = real ? AnyPower(shared, std::max(format.min_exponent + 6, -48),
                                       std::min(format.max_exponent, 48))
                            : AnyPower(shared, std::max(room - 8, 1), std::max(room, 1));
  const double centre = shared.Whole(-1, 1) * 0.75;
  const double reach = 1 - std::abs(centre);
  FillWith(tensor, random, [=](Random& from) {
    const double value = from.Real(centre - reach, centre + reach) * scale;
    return real ? value : std::trunc(value);
  });
}

}  // namespace

int MagnitudeBits(ElementType type) { return Exponent(Highest(type)) + 1; }

void FillDomain(const Params& params, int64_t terms, Tensor& tensor) {
  const std::string_view pattern = params.Word("data");
  const ElementType type = tensor.type;
  Random random = StreamOf(params, tensor.name);
  // The same for all the tensors of a case.
  Random shared = StreamOf(params, "domain");
  // `make` may take any number of draws.
  const auto fill = [&](auto make) {
    FillWith(tensor, random, [make](Random& from) {
      Random own(from.Next(), "");
      return make(own);
    });
  };
  if (pattern == "binades") {
    fill([type](Random& from) { return AnyBinade(type, 1, from); });
  } else if (pattern == "landmarks") {
    fill([type](Random& from) {
      const double size = AnyLandmark(type, from);
      const double landmark = from.WithSign(size);
      return AtOrBeside(type, landmark, from);
    });
  } else if (pattern == "halves") {
    fill([step = IsFloat(type) ? 0.5 : 1](Random& from) { return from.Whole(-12, 12) * step; });
  } else if (pattern == "close") {
    const std::array<double, 2> centres = {AnyBinade(type, 0.25, shared),
                                           AnyBinade(type, 0.25, shared)};
    fill([=](Random& from) {
      const double centre = centres[from.OneIn(4) ? 1 : 0];
      return AtOrBeside(type, centre, from);
    });
  } else if (pattern == "scaled") {
    FillScaled(shared, terms, random, tensor);
  }
}

}  // namespace opcert
