#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "suites/emulation/step.h"

namespace opcert::emulation {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();

double Largest(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), kHidden, Larger);
}

// A window over the last axes of x.
class Window {
 public:
  struct Tap {
    int64_t number;  // In the kernel, row-major.
    int64_t pixel;   // In the windowed axes of x, row-major.
  };

  explicit Window(const Step& step)
      : input_(step.Ints("input")),
        kernel_(step.Ints("kernel")),
        stride_(step.Ints("stride")),
        dilation_(step.Ints("dilation")),
        before_(step.Ints("pad_begin")) {}

  int64_t Pixels() const { return Count(input_); }
  int64_t Size() const { return Count(kernel_); }

  // Those on real elements, until the next call.
  const std::vector<Tap>& Taps(const Sizes& at, bool transposed) {
    taps_.assign(1, {0, 0});
    for (size_t axis = 0; axis < input_.size(); ++axis) {
      const int64_t out = at[at.size() - input_.size() + axis];
      longer_.clear();
      for (const Tap& outer : taps_) {
        for (int64_t tap = 0; tap < kernel_[axis]; ++tap) {
          const int64_t shift = tap * dilation_[axis] - before_[axis];
          if (transposed && (out - shift) % stride_[axis] != 0) continue;
          const int64_t in =
              transposed ? (out - shift) / stride_[axis] : out * stride_[axis] + shift;
          if (in < 0 || in >= input_[axis]) continue;
          longer_.push_back({outer.number * kernel_[axis] + tap, outer.pixel * input_[axis] + in});
        }
      }
      taps_.swap(longer_);
    }
    return taps_;
  }

 private:
  Sizes input_, kernel_, stride_, dilation_, before_;
  std::vector<Tap> taps_, longer_;
};

// The programs that are drawn never let a window hang over its padding.
void Pool(const Call& call) {
  Window window(call.step);
  const std::string& kind = call.step.words.at("of");
  Numbers terms;
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    terms.clear();
    for (const Window::Tap& tap : window.Taps(at, false))
      terms.push_back(call[0].values[tap.pixel]);
    const int64_t count = kind == "sum" ? 1 : kind == "mean" ? std::ssize(terms) : window.Size();
    call.result.values[i] =
        kind == "max" ? Largest(terms)
                      : call.machine.Divide(call.machine.Sum(terms), static_cast<double>(count));
  });
}

// The bias starts the sum, or is added to it at the end.
double DotWithBias(const Call& call, const Numbers& a, const Numbers& b, int64_t channel) {
  return call.machine.Dot(a, b, call.operands.size() > 2 ? call[2].values[channel] : 0);
}

void MatMul(const Call& call) {
  const size_t rank = call.result.shape.size();
  const bool transpose_x = call.step.Int("transpose_x") != 0;
  const bool transpose_w = call.step.Int("transpose_w") != 0;
  const auto line = [&](const Array& of, const Sizes& batch, int64_t which, bool is_row) {
    Sizes at(batch.end() - std::ssize(of.shape), batch.end());
    at[at.size() - (is_row ? 2 : 1)] = which;
    return of.Line(at.size() - (is_row ? 1 : 2), at);
  };
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    call.result.values[i] = DotWithBias(call, line(call[0], at, at[rank - 2], !transpose_x),
                                        line(call[1], at, at.back(), transpose_w), at.back());
  });
}

void Convolution(const Call& call) {
  Window window(call.step);
  const bool transposed = call.step.Int("transposed") != 0;
  const int64_t all_channels = call[0].shape[1];
  const int64_t channels = all_channels / call.step.Int("groups");
  const int64_t filters = call.result.shape[1] / call.step.Int("groups");
  Numbers xs;
  Numbers ws;
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    xs.clear();
    ws.clear();
    for (const Window::Tap& tap : window.Taps(at, transposed)) {
      for (int64_t c = 0; c < channels; ++c) {
        const int64_t channel = at[1] / filters * channels + c;
        const int64_t kernel =
            transposed ? channel * filters + at[1] % filters : at[1] * channels + c;
        xs.push_back(
            call[0].values[(at[0] * all_channels + channel) * window.Pixels() + tap.pixel]);
        ws.push_back(call[1].values[kernel * window.Size() + tap.number]);
      }
    }
    call.result.values[i] = DotWithBias(call, xs, ws, at[1]);
  });
}

// An online softmax takes so many scores at a time.
size_t BlockOf(const Style& style, size_t all) {
  if (!style.online_softmax) return all;
  return style.order == Order::kForward ? 1 : 16;
}

// The largest score, and the sum of the exponentials against it.
std::pair<double, double> SumOfPowers(const Machine& m, const Numbers& row) {
  double top = kHidden;
  double sum = 0;
  const size_t block = BlockOf(m.style, row.size());
  for (size_t first = 0; first < row.size(); first += block) {
    const auto scores = std::span(row).subspan(first, std::min(block, row.size() - first));
    const double old = std::exchange(top, Larger(top, Largest(scores)));
    if (top == kHidden) continue;
    Numbers powers;
    for (const double score : scores) powers.push_back(m.Exp(score - top));
    sum = m(m(sum * m.Exp(old - top)) + m.Sum(powers));
  }
  return {top, sum};
}

Numbers LogSumExp(const Machine& m, const Numbers& row) {
  const auto [top, sum] = SumOfPowers(m, row);
  return {std::isinf(top) ? top : m(top + m(std::log(sum)))};
}

Numbers LogSoftmax(const Machine& m, Numbers row) {
  const auto [top, sum] = SumOfPowers(m, row);
  const double rest = m(std::log(sum));
  for (double& x : row) x = m.style.one_pass ? m(x - m(top + rest)) : m(m(x - top) - rest);
  return row;
}

Numbers Softmax(const Machine& m, Numbers row) {
  const auto [top, sum] = SumOfPowers(m, row);
  const Format narrow = Format::Named(m.style.probabilities);
  for (double& score : row) score = m.Round(m.Divide(m.Exp(score - top), sum), narrow);
  return row;
}

// As FlashAttention: the weights are narrowed before they are normalized.
Numbers WeighOnline(const Machine& m, const Numbers& scores, const std::vector<Numbers>& columns) {
  double top = kHidden;
  double sum = 0;
  Numbers out(columns.size());
  const Format narrow = Format::Named(m.style.probabilities);
  const size_t block = BlockOf(m.style, scores.size());
  for (size_t first = 0; first < scores.size(); first += block) {
    const size_t count = std::min(block, scores.size() - first);
    const double old = std::exchange(top, Larger(top, Largest({&scores[first], count})));
    const double rescale = m.Exp(old - top);
    Numbers powers(count);
    for (size_t j = 0; j < count; ++j) powers[j] = m.Exp(scores[first + j] - top);
    sum = m(m(sum * rescale) + m.Sum(powers));
    for (double& power : powers) power = m.Round(power, narrow);
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = m.Dot(powers, {&columns[i][first], count}, m(out[i] * rescale));
    }
  }
  for (double& value : out) value = m.Divide(value, sum);
  return out;
}

void Attention(const Call& call) {
  const Machine& m = call.machine;
  const double scale = m(call.step.numbers.at("scale")[0]);
  const int64_t lookahead = call.step.Int("lookahead");
  call.result.SetLines(3, [&](const Sizes& at) {
    const int64_t head = at[1] / (call[0].shape[1] / call[1].shape[1]);
    const Numbers query = call[0].Line(3, at);
    Numbers scores;
    for (int64_t key = 0; key < call[1].shape[2] && key <= at[2] + lookahead; ++key) {
      const double mask = call.operands.size() > 3 ? call[3][{at[0], at[1], at[2], key}] : 0;
      const double dot = m.Dot(query, call[1].Line(3, {at[0], head, key, 0}));
      scores.push_back(m(m(dot * scale) + mask));
    }
    std::vector<Numbers> columns;
    columns.reserve(call[2].shape[3]);
    for (int64_t i = 0; i < call[2].shape[3]; ++i) {
      columns.push_back(call[2].Line(2, {at[0], head, 0, i}));
    }
    if (m.style.online_softmax || m.style.one_pass) return WeighOnline(m, scores, columns);
    const Numbers weights = Softmax(m, scores);
    Numbers out;
    for (const Numbers& column : columns) out.push_back(m.Dot(weights, column));
    return out;
  });
}

// The mean, and the sum of the squares about it.
std::pair<double, double> Moments(const Machine& m, const Numbers& row, bool centers) {
  const auto count = static_cast<double>(row.size());
  double mean = 0;
  double squares = 0;
  if (centers && m.style.one_pass) {
    double seen = 0;
    for (const double x : row) {
      const double step = m(x - mean);
      mean = m(mean + m.Divide(step, ++seen));
      squares = m(squares + m(step * m(x - mean)));
    }
  } else {
    if (centers) mean = m.Divide(m.Sum(row), count);
    Numbers terms;
    for (const double x : row) terms.push_back(m(m(x - mean) * m(x - mean)));
    squares = m.Sum(terms);
  }
  return {mean, squares};
}

void Variance(const Call& call) {
  const size_t axis = call.step.Int("axis");
  const auto divisor = static_cast<double>(call[0].shape[axis] - call.step.Int("correction"));
  call.result.SetLines(axis, [&](const Sizes& at) {
    const double squares = Moments(call.machine, call[0].Line(axis, at), true).second;
    return Numbers{call.machine.Divide(squares, divisor)};
  });
}

// Its operands after the first three are one number for each query, or for each score.
void SpanAttention(const Call& call) {
  enum Operand : uint8_t {
    kFirst = 3,
    kLength,
    kPosition,
    kKeyScale,
    kValueScale,
    kSlope,
    kSink,
    kBias
  };
  const Machine& m = call.machine;
  const double scale = m(call.step.numbers.at("scale")[0]);
  const double cap = m(call.step.numbers.at("cap")[0]);
  const int64_t before = call.step.Int("before");
  const int64_t after = call.step.Int("after");
  call.result.SetLines(3, [&](const Sizes& at) {
    const int64_t head = at[1] / (call[0].shape[1] / call[1].shape[1]);
    const auto whole = [&](Operand operand) { return static_cast<int64_t>(call[operand][at]); };
    const Numbers query = call[0].Line(3, at);
    Numbers scores;
    std::vector<Numbers> columns(call[2].shape[3]);
    for (int64_t j = 0; j < whole(kLength); ++j) {
      const int64_t behind = whole(kPosition) - j;
      if ((before >= 0 && behind > before) || (after >= 0 && -behind > after)) continue;
      const int64_t key = whole(kFirst) + j;
      const double dot = m.Dot(query, call[1].Line(3, {at[0], head, key, 0}));
      double score = m(dot * m(scale * call[kKeyScale][at]));
      if (cap > 0) score = m(cap * m(std::tanh(m.Divide(score, cap))));
      const double slope = m(call[kSlope][at] * static_cast<double>(std::abs(behind)));
      scores.push_back(m(score + m(call[kBias][{at[0], at[1], at[2], key}] - slope)));
      const Numbers values = call[2].Line(3, {at[0], head, key, 0});
      for (size_t i = 0; i < values.size(); ++i) columns[i].push_back(values[i]);
    }
    if (call[kSink][at] != kHidden) {
      scores.push_back(call[kSink][at]);
      for (Numbers& column : columns) column.push_back(0);
    }
    Numbers out(columns.size());
    double log_sum = kHidden;
    if (!scores.empty()) {
      out = WeighOnline(m, scores, columns);
      const double top = Largest(scores);
      for (double& score : scores) score = m.Exp(score - top);
      log_sum = m(top + m(std::log(m.Sum(scores))));
    }
    for (double& value : out) value = m(value * call[kValueScale][at]);
    out.push_back(log_sum);
    return out;
  });
}

Numbers Normalize(const Machine& m, Numbers row, double eps, bool centers) {
  const auto count = static_cast<double>(row.size());
  const auto [mean, squares] = Moments(m, row, centers);
  const double deviation = m(std::sqrt(m(m.Divide(squares, count) + m(eps))));
  for (double& x : row) x = m.Divide(m(x - mean), deviation);
  return row;
}

Kernel Normalization(bool centers) {
  return [centers](const Call& call) {
    const size_t last = call.result.shape.size() - 1;
    const double eps = call.step.numbers.at("eps")[0];
    call.result.SetLines(last, [&](const Sizes& at) {
      return Normalize(call.machine, call[0].Line(last, at), eps, centers);
    });
  };
}

template <class Change>
Kernel EachLine(Change change) {
  return [change](const Call& call) {
    const size_t axis = call.step.Int("axis");
    call.result.SetLines(
        axis, [&](const Sizes& at) { return change(call.machine, call[0].Line(axis, at)); });
  };
}

Kernel Scan(double (*combine)(double, double)) {
  return EachLine([combine](const Machine& m, Numbers line) {
    m.Scan(line, combine);
    return line;
  });
}

}  // namespace

Kernels SummingKernels() {
  return {
      {"pool", Pool},
      // Machine::Dot narrows them.
      {"operand", [](const Call& call) { call.result.values = call[0].values; }},
      {"matmul", MatMul},
      {"convolution", Convolution},
      {"softmax", EachLine(Softmax)},
      {"log_sum_exp", EachLine(LogSumExp)},
      {"log_softmax", EachLine(LogSoftmax)},
      {"variance", Variance},
      {"running_mean", EachLine([](const Machine& m, const Numbers& line) {
         return Numbers{Moments(m, line, true).first};
       })},
      {"prod", EachLine([](const Machine& m, Numbers line) {
         m.Scan(line, [](double a, double b) { return a * b; });
         return Numbers{line.back()};
       })},
      {"attention", Attention},
      {"span_attention", SpanAttention},
      {"standardize", Normalization(true)},
      {"rms_normalize", Normalization(false)},
      {"cumsum", Scan([](double a, double b) { return a + b; })},
      {"cumprod", Scan([](double a, double b) { return a * b; })},
      {"cummax", EachLine([](const Machine&, Numbers line) {
         std::partial_sum(line.begin(), line.end(), line.begin(), Larger);
         return line;
       })},
  };
}

}  // namespace opcert::emulation
