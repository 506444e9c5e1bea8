// TOSA 1.0's dot-product rule, with data in the manner of its six sets. Not a compliance test.
#include "suites/detection/peer.h"

namespace opcert::detection {
namespace {

constexpr int64_t kMinOutputs = 1000;

// `k` is the position in the dot product. In sets 0 and 4, x and w are never both non-zero there,
// but for set 4's middle term.
double Element(const Setting& s, bool weight, int64_t k, Random& random) {
  const auto terms = static_cast<double>(s.terms);
  const double bound = s.type == ElementType::kF16 ? 255 : 0x1p63;
  const double u = random.Real(-1, 1);
  const bool turn = (Mix(k) & 1) == weight;
  switch (s.data_set) {
    case 0:
      return turn ? u : 0;
    case 1:
      return bound / std::sqrt(terms + 1) * (random.WithSign(0.75) + u / 4);
    case 2:
      return k == 0 ? 1 : u / std::sqrt(terms);
    case 3:
      return k == 0 ? random.WithSign(16) : std::exp(2 * random.Real(-1, 1)) * u;
    case 4:
      return k == s.terms / 2 ? random.WithSign(0.5) : turn ? bound / std::sqrt(terms) * u : 0;
    default:
      return bound / std::sqrt(terms) * u;
  }
}

void Fill(const Setting& s, Random& random, Tensor& tensor) {
  if (tensor.name == "bias") {
    for (double& value : tensor.values) {
      value = s.data_set == 1 ? Element(s, false, 0, random) * Element(s, true, 0, random) : 0;
    }
    return;
  }
  const RowView rows(tensor);
  // In a convolution, only the channel is a position that x and w share.
  const bool filter = tensor.name == "w" && s.op.starts_with("conv");
  const int64_t taps = filter ? tensor.shape[2] * tensor.shape[3] : 1;
  for (int64_t row = 0; row < rows.Rows(); ++row) {
    for (int64_t k = 0; k < rows.Length(); ++k) {
      tensor.values[rows.Index(row, k)] = Element(s, tensor.name == "w", k / taps, random);
    }
  }
}

bool Passes(const Setting& s, const Compared& c) {
  if (s.Integer()) return c.actual == c.reference;
  const FloatFormat output = FormatOf(s.type);
  const double k =
      std::ceil(static_cast<double>(s.terms) / std::exp2((kF32.digits - output.digits) / 2.0)) +
      s.biased;
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < c.actual.size(); ++i) {
    if (c.magnitude[i] * (1 + 2 * k * output.Roundoff()) > output.Largest()) continue;
    const double unit = std::max(c.magnitude[i] * output.Roundoff(), output.Tiny());
    const double e = (c.actual[i] - c.exact[i]) / unit;
    if (!(std::abs(e) <= 2 * k)) return false;
    sum += e;
    squares += e * e;
  }
  const double scale = k * static_cast<double>(c.actual.size());
  return std::ssize(c.actual) < kMinOutputs ||
         (squares <= 1.6 * scale && (s.data_set < 3 || std::abs(sum) <= std::sqrt(16 * scale)));
}

}  // namespace

Peer Tosa() {
  return {"TOSA", [](const Setting& s) { return s.dot_product && !s.weight_only; }, Fill, Passes,
          true};
}

}  // namespace opcert::detection
