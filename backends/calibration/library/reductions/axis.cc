// The kernels that work on one line of a tensor at a time.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "backends/calibration/library/axis_lines.h"
#include "backends/calibration/library/elementwise/maps.h"

namespace opcert::library {
namespace {

template <class T>
using Line = std::vector<T>;

// change(run, line) gives a line of y.
template <class T, class Change>
void EachLine(Run& run, Change change) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const AxisLines from(x, run.Int("axis"));
  const AxisLines to(y, run.Int("axis"));
  for (int64_t line = 0; line < from.count; ++line) {
    const std::vector<double> given = from.Read(x, line);
    const Line<T> result = change(run, Line<T>(given.begin(), given.end()));
    for (int64_t k = 0; k < to.length; ++k) y[to.At(line, k)] = static_cast<double>(result[k]);
  }
}

template <class Change>
Kernel OfFloats(const char* op, Change change) {
  return {op, [change](Run& run) { EachLine<float>(run, change); }};
}

template <class Change>
Kernel OfAnyType(const char* op, Change change) {
  return {op, [change](Run& run) {
            IsWhole(run["x"]) ? EachLine<int64_t>(run, change) : EachLine<float>(run, change);
          }};
}

int64_t Plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
float Plus(float a, float b) { return a + b; }

const auto kSum = []<class T>(const Run& /*run*/, const Line<T>& x) {
  T sum = 0;
  for (const T term : x) sum = Plus(sum, term);
  return Line<T>{sum};
};

Line<float> Mean(const Run& run, const Line<float>& x) {
  const float sum = kSum(run, x)[0];
  const bool overflows =
      run.Faulty("mean_sum_overflows_f16") && run["x"].type == OPCERT_F16 && std::abs(sum) >= 65520;
  return {overflows ? sum * INFINITY : sum / static_cast<float>(x.size())};
}

const auto kMax = []<class T>(const Run& run, const Line<T>& x) {
  const bool from_tiny = run.Faulty("max_starts_at_tiny") && run["x"].type == OPCERT_F32;
  return Line<T>{
      std::accumulate(x.begin(), x.end(), from_tiny ? static_cast<T>(FLT_MIN) : x[0], Larger<T>)};
};

const auto kMin = []<class T>(const Run& /*run*/, const Line<T>& x) {
  return Line<T>{std::accumulate(x.begin(), x.end(), x[0], Smaller<T>)};
};

const auto kProd = []<class T>(const Run& /*run*/, const Line<T>& x) {
  T product = 1;
  for (const T factor : x) product = Times(product, factor);
  return Line<T>{product};
};

const auto kCumSum = []<class T>(const Run& run, Line<T> x) {
  const bool reverse = run.Int("reverse") != 0;
  const bool exclusive = run.Int("exclusive") != 0;
  if (reverse && exclusive && x.size() == 1 && run.Faulty("cumsum_lone_element")) return x;
  if (reverse) std::reverse(x.begin(), x.end());
  T sum = 0;
  for (T& term : x) {
    const T before = sum;
    sum = Plus(sum, term);
    term = exclusive ? before : sum;
  }
  if (reverse) std::reverse(x.begin(), x.end());
  return x;
};

Line<float> Variance(const Run& run, const Line<float>& x) {
  float count = 0;
  float mean = 0;
  float squares = 0;
  for (const float value : x) {
    const float step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }
  return {squares / (count - static_cast<float>(run.Int("correction")))};
}

float LogOfSum(const Line<float>& x, float shift) {
  float sum = 0;
  for (const float value : x) sum += std::exp(value - shift);
  return std::log(sum);
}

Line<float> LogSumExp(const Run& run, const Line<float>& x) {
  const float top = kMax(run, x)[0];
  if (top == -INFINITY && run.Faulty("logsumexp_all_hidden")) return {NAN};
  return {std::isinf(top) ? top : top + LogOfSum(x, top)};
}

Line<float> LogSoftmax(const Run& run, Line<float> x) {
  const float top = kMax(run, x)[0];
  const bool unshifted = run.Faulty("log_softmax_overflows") && top > 80;
  const float rest = unshifted ? LogOfSum(x, 0) - top : LogOfSum(x, top);
  // A running maximum that starts at -infinity is taken from a first element that is too.
  const bool spoilt = x[0] == -INFINITY && run.Faulty("log_softmax_hidden_first");
  for (float& value : x) value = spoilt ? NAN : value - top - rest;
  return x;
}

Line<float> L2Norm(const Run& run, Line<float> x) {
  float squares = 0;
  for (const float value : x) squares += value * value;
  const float eps = run.Real("eps");
  const float norm =
      run.Word("eps_by") == "sum" ? std::sqrt(squares + eps) : Larger(std::sqrt(squares), eps);
  for (float& value : x) value /= norm;
  return x;
}

void CrossEntropy(Run& run) {
  const Array& logits = run["logits"];
  const Array& target = run["target"];
  const int64_t n = logits.Size(1);
  const float smoothing = run.Real("label_smoothing");
  const std::string_view reduction = run.Word("reduction");
  const int64_t ignore = run.Int("ignore_index");
  float total = 0;
  float rows = 0;
  for (int64_t row = 0; row < target.Count(); ++row) {
    const auto first = logits.values.begin() + row * n;
    const Line<float> logs = LogSoftmax(run, Line<float>(first, first + n));
    const bool counts = target.Int(row) != ignore;
    float loss = counts ? -(1 - smoothing) * logs[target.Int(row)] : 0;
    if (smoothing > 0 && (counts || run.Faulty("smoothing_counts_ignored_rows"))) {
      loss -= smoothing * Mean(run, logs)[0];
    }
    if (reduction == "none") run.Out()[row] = loss;
    total += loss;
    rows +=
        counts || (ignore == -100 && run.Faulty("mean_loss_counts_default_ignored")) ? 1.0F : 0.0F;
  }
  if (reduction != "none") run.Out()[0] = reduction == "mean" ? total / rows : total;
}

}  // namespace

Family AxisKernels() {
  return {
      .kernels = {OfAnyType("sum", kSum),
                  OfFloats("mean", Mean),
                  OfAnyType("max", kMax),
                  OfAnyType("min", kMin),
                  OfAnyType("prod", kProd),
                  OfAnyType("cumsum", kCumSum),
                  OfFloats("variance", Variance),
                  OfFloats("logsumexp", LogSumExp),
                  OfFloats("log_softmax", LogSoftmax),
                  OfFloats("l2_norm", L2Norm),
                  {"cross_entropy", CrossEntropy}},
      .faults = {
          {"mean_sum_overflows_f16", "mean", "the sum is stored as f16 before it is divided",
           "https://github.com/tracel-ai/burn/pull/4769"},
          {"max_starts_at_tiny", "max", "an f32 maximum starts from the smallest positive number",
           "https://github.com/openvinotoolkit/openvino/pull/5494"},
          {"cumsum_lone_element", "cumsum", "exclusive and reverse together mishandle an axis of 1",
           "https://github.com/microsoft/onnxruntime/pull/13174"},
          {"logsumexp_all_hidden", "logsumexp", "a line of -infinity gives NaN",
           "https://github.com/tensorflow/tensorflow/issues/11692"},
          {"log_softmax_overflows", "log_softmax",
           "the maximum is not subtracted, and large logits overflow",
           "https://github.com/tenstorrent/tt-metal/pull/10001"},
          {"log_softmax_hidden_first", "log_softmax",
           "the online form gives NaN for a line that starts with -infinity",
           "https://github.com/gabrieldemarmiesse/torch-mojo-backend/pull/319"},
          {"smoothing_counts_ignored_rows", "cross_entropy",
           "ignored rows add their smoothing term",
           "https://github.com/pytorch/pytorch/issues/73205"},
          {"mean_loss_counts_default_ignored", "cross_entropy",
           "with the default ignore_index, the mean is over all rows",
           "https://github.com/flagos-ai/FlagGems/pull/73"},
      }};
}

}  // namespace opcert::library
