#include "suites/detection/peer.h"

#include <numbers>
#include <numeric>

#include "generators/data/patterns.h"

namespace opcert::detection {
namespace {

bool Everything(const Setting& /*setting*/) { return true; }
bool Floats(const Setting& setting) { return !setting.Integer(); }

double Normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.Real(0, 1)));
  return radius * std::cos(random.Real(0, 2 * std::numbers::pi));
}

double Dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Peer Mnn() {
  return {"MNN", Everything,
          [](const Setting& s, Random& random, Tensor& tensor) {
            const double top = tensor.name == "w" && s.op.starts_with("conv") ? 0.001 : 1;
            FillWith(tensor, random, [=](Random& from) { return from.Real(0, top); });
          },
          [](const Setting& s, const Compared& c) {
            const double share = s.Integer() ? 0.2 : s.Narrow() ? 0.1 : 1e-3;
            const double limit = share * LargestMagnitude(c.reference);
            return AllElements(c, [&](double y, double r) { return !(std::abs(y - r) > limit); });
          }};
}

Peer Ncnn() {
  return {"ncnn", Everything,
          [](const Setting&, Random& random, Tensor& t) { FillFloats("uniform", 1.2, random, t); },
          [](const Setting& s, const Compared& c) {
            const double e = s.Integer() ? 1 : s.Narrow() ? 0.1 : 1e-3;
            return AllElements(c, [&](double y, double r) {
              return std::abs(y - r) <= e ||
                     std::abs(y - r) < e * std::max(std::abs(y), std::abs(r));
            });
          }};
}

Peer Mace() {
  return {"MACE", [](const Setting& s) { return s.op == "fully_connected"; },
          [](const Setting&, Random& random, Tensor& tensor) {
            FillWith(tensor, random, [=](Random& from) { return std::abs(Normal(from)); });
          },
          [](const Setting& s, const Compared& c) {
            if (s.Integer()) {
              const double norms =
                  std::sqrt(Dot(c.actual, c.actual) * Dot(c.reference, c.reference));
              return Dot(c.actual, c.reference) >= 0.99 * norms;
            }
            return AllElements(c, [&](double y, double r) {
              return std::abs(y - r) <=
                     (s.Narrow() ? 0.1 + 0.1 * std::abs(r) : 1e-3 + 1e-2 * std::abs(r));
            });
          }};
}

Peer Ggml() {
  return {"ggml", Floats,
          [](const Setting&, Random& random, Tensor& t) { FillFloats("uniform", 1, random, t); },
          [](const Setting& s, const Compared& c) {
            const double limit = s.dot_product || s.op == "attention" ? 5e-4
                                 : s.op == "softmax"                  ? 1e-6
                                                                      : 1e-7;
            double error = 0;
            AllElements(c, [&](double y, double r) { return (error += (y - r) * (y - r)) >= 0; });
            return std::isfinite(error) && error <= limit * Dot(c.actual, c.actual);
          }};
}

void FillNormal(const Setting& /*setting*/, Random& random, Tensor& tensor) {
  FillWith(tensor, random, [](Random& from) { return Normal(from); });
}

// With atol and rtol of 1e-2, as in KernelBench 0 and 0.1.
Peer Allclose() {
  return {"allclose", Floats, FillNormal, [](const Setting&, const Compared& c) {
            return AllElements(
                c, [](double y, double r) { return std::abs(y - r) <= 1e-2 + 1e-2 * std::abs(r); });
          }};
}

// The defaults of torch.testing.assert_close.
Peer PyTorch() {
  return {"PyTorch", Floats, FillNormal, [](const Setting& s, const Compared& c) {
            const double t = !s.Narrow() ? 1.3e-6 : s.type == ElementType::kF16 ? 1e-3 : 1.6e-2;
            return AllElements(
                c, [&](double y, double r) { return std::abs(y - r) <= 1e-5 + t * std::abs(r); });
          }};
}

Peer OneDnn() {
  return {"oneDNN",
          [](const Setting& s) {
            return (s.dot_product && !s.weight_only) || s.op.ends_with("pool2d") ||
                   s.op == "group_norm";
          },
          [](const Setting& s, Random& random, Tensor& tensor) {
            const double top = s.Narrow() ? 4 : 32;
            // Sparse enough for every partial sum to be exact in f32.
            const double density = Pow2(24) / (top * top * static_cast<double>(s.terms));
            FillInOrder(tensor, random, 1, [=](Random& from, std::span<double> one) {
              one[0] = from.Real(0, 1) < density ? from.Whole(-top, top) : 0;
            });
          },
          [](const Setting& s, const Compared& c) {
            double limit = 0;
            if (!s.Integer() && s.op == "avgpool2d") limit = 20 * FormatOf(s.type).Roundoff();
            if (s.op == "group_norm") limit = 6e-7 * Pow2(24 - FormatOf(s.type).digits);
            // Near zero, the error counts as absolute.
            return AllElements(c, [&](double y, double r) {
              return std::abs(y - r) <= limit * std::max(1.0, std::abs(r));
            });
          }};
}

}  // namespace

std::vector<Peer> Peers() {
  return {Allclose(), PyTorch(), Ggml(), Mnn(), Ncnn(), Mace(), OneDnn(), Tosa()};
}

}  // namespace opcert::detection
