// Pools whose windows follow from the size of the output, and so differ in length.
#include "reference/op/signature.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

constexpr int64_t kLargestOutput = 1 << 20;
constexpr const char* kWindowSummary =
    "Output row i takes the rows from floor(i * h / oh) up to, not including, ceil((i + 1) * h / "
    "oh), and columns likewise.";

// The windows of one axis, laid end to end and filled up to one length.
struct Bins {
  // A maximum repeats the last element of a short window. A mean leaves it zeros.
  Bins(int64_t input, int64_t output, bool repeats) {
    Check(input <= kMaxWholeElements, "an axis of {} is too long to pool", input);
    const auto first = [&](int64_t i) { return i * input / output; };
    const auto end = [&](int64_t i) { return ((i + 1) * input + output - 1) / output; };
    int64_t length = 1;
    for (int64_t i = 0; i < output; ++i) length = std::max(length, end(i) - first(i));
    for (int64_t i = 0; i < output; ++i) {
      for (int64_t at = first(i); at < first(i) + length; ++at) {
        positions.push_back(at < end(i) ? at : repeats ? end(i) - 1 : -1);
      }
      shares.resize(positions.size(), 1 / static_cast<double>(end(i) - first(i)));
    }
    axis = {.input = output * length, .kernel = length, .stride = length, .output = output};
  }

  Shape positions;
  std::vector<double> shares;
  WindowAxis axis;
};

OpSpec AdaptivePool(const char* name, const char* result, const char* follows, Pooling pooling) {
  return {.name = name,
          .summary = fmt::format("y is the {} of each window of x. {}", result, kWindowSummary),
          .follows = follows,
          .inputs = {{"x", "T[n, c, h, w]"}},
          .attributes = {IntAttribute("oh", 1, 1, kLargestOutput),
                         IntAttribute("ow", 1, 1, kLargestOutput)},
          .define = [pooling](const OpArguments& in) -> Outputs {
            const bool largest = pooling == Pooling::kMax;
            const Bins rows(in.Int("h"), in.Int("oh"), largest);
            const Bins columns(in.Int("w"), in.Int("ow"), largest);
            Value terms = Remap(Remap(in["x"], 2, rows.positions), 3, columns.positions);
            // Dividing each term admits a division after the sum too, and a mean of means.
            if (!largest) {
              terms = Widen(terms) * Constant({rows.axis.input, 1}, rows.shares) *
                      Constant({columns.axis.input}, columns.shares);
            }
            return {Narrow(Pool(pooling, terms, {rows.axis, columns.axis}), in.Type("T"))};
          }};
}

}  // namespace

OpSpec AdaptiveAvgPoolOp() {
  return AdaptivePool("adaptive_avgpool2d", "mean", "PyTorch adaptive_avg_pool2d", Pooling::kSum);
}

OpSpec AdaptiveMaxPoolOp() {
  return AdaptivePool("adaptive_maxpool2d", "largest element", "PyTorch adaptive_max_pool2d",
                      Pooling::kMax);
}

}  // namespace opcert
