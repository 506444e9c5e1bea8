// Convolutions and matrix products: a row of activations times a row of weights.
#include <algorithm>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

class Weights {
 public:
  // `source(row, k)` is where a weight lies in job.w.
  template <class Source>
  Weights(const Job& job, int64_t rows, Source source)
      : job_(job), method_(job.method), length_(job.Reduction()), values_(rows * length_) {
    const bool dequantize = !job.w_scale.empty() && !Integer() && !method_.factors_zero_point;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < length_; ++k) {
        double w = job.w[source(row, k)];
        if (dequantize) {
          const int64_t s = ScaleIndex(row, k);
          w = method_.round(method_.round((w - job.w_zero_point[s]) * job.w_scale[s]) + Offset(s));
          w = method_.between(w);
        }
        values_[row * length_ + k] = w;
      }
    }
  }

  bool Integer() const { return !kernels::IsFloat(job_.p.x.type); }

  double Output(const Values& x, int64_t row) const {
    if (Integer()) return IntegerOutput(x, row);
    if (method_.factors_zero_point) return Finish(FactoredDot(x, row), Bias(row));
    const double* w = &values_[row * length_];
    if (method_.sums_by_tap) return Finish(DotByTap(x, w), Bias(row));
    if (method_.bias == BiasPlace::kFirst) return Finish(method_.Dot(x, w, Bias(row)), 0);
    return Finish(method_.Dot(x, w), Bias(row));
  }

  double Bias(int64_t row) const { return job_.bias.empty() ? 0 : job_.bias[row]; }

  double Finish(double dot, double bias) const {
    if (method_.bias == BiasPlace::kAfterActivation) return method_.round(Activate(dot) + bias);
    if (method_.bias == BiasPlace::kAfterRounding) dot = Narrow(job_, dot);
    return Activate(method_.round(dot + bias));
  }

 private:
  double Activate(double y) const {
    if (method_.maximum_drops_nan && std::isnan(y) && job_.p.clamp_low == 0) return 0;
    return std::clamp<double>(y, job_.p.clamp_low, job_.p.clamp_high);
  }

  int64_t ScaleIndex(int64_t row, int64_t k) const {
    const std::vector<int64_t>& shape = job_.p.w_scale.shape;
    return (shape[0] > 1 ? row * shape[1] : 0) + (job_.p.block ? k / job_.p.block : 0);
  }

  double Offset(int64_t s) const { return job_.w_offset.empty() ? 0 : job_.w_offset[s]; }

  // A product over the channels for each tap, and then their sum, as col2im makes it.
  double DotByTap(const Values& x, const double* w) const {
    const int64_t taps = job_.p.kernel[0] * job_.p.kernel[1];
    double total = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      double sum = 0;
      for (int64_t k = tap; k < length_; k += taps) sum = method_.round(sum + x[k] * w[k]);
      total = method_.partial_sums(total + method_.partial_sums(sum));
    }
    return total;
  }

  // Multiplies by the stored integers, and corrects each block's sum afterwards.
  double FactoredDot(std::span<const double> x, int64_t row) const {
    const Format& round = method_.round;
    const int64_t block = job_.p.block ? job_.p.block : length_;
    double total = 0;
    for (int64_t k = 0; k < length_; k += block) {
      const auto part = x.subspan(k, std::min(block, length_ - k));
      const int64_t s = ScaleIndex(row, k);
      const double sum = method_.Sum(part);
      const double raw = method_.Dot(part, &values_[row * length_ + k]);
      const double scaled = round(round(raw - round(sum * job_.w_zero_point[s])) * job_.w_scale[s]);
      total = round(total + round(scaled + round(sum * Offset(s))));
    }
    return total;
  }

  double IntegerOutput(const Values& x, int64_t row) const {
    const double* w = &values_[row * length_];
    const int64_t s = ScaleIndex(row, 0);
    const double x_zero = job_.x_zero_point[0];
    const double w_zero = job_.w_zero_point[s];
    const int64_t terms = method_.Kept(length_);
    double sum = Bias(row);
    for (int64_t k = 0; k < terms; ++k) sum += (x[k] - x_zero) * (w[k] - w_zero);
    for (int64_t k = 1; method_.saturates_pairs && k < terms; k += 2) {
      const double pair = x[k - 1] * w[k - 1] + x[k] * w[k];
      sum += std::clamp<double>(pair, INT16_MIN, INT16_MAX) - pair;
    }
    const double product = job_.x_scale[0] * job_.w_scale[s];
    const bool fixed_point = method_.rounding >= Rounding::kSingle;
    const double multiplier =
        fixed_point ? product / job_.y_scale[0] : kSingle(kSingle(product) / job_.y_scale[0]);
    const double y = method_.Requantize(sum, multiplier) + job_.y_zero_point[0];
    return method_.saturates ? Activate(y) : y;
  }

  const Job& job_;
  const Method& method_;
  int64_t length_;
  Values values_;
};

// The input position that a tap reads for an output position. It may lie outside the input.
int64_t Source(const kernels::Problem& p, size_t axis, int64_t out, int64_t tap) {
  if (p.op == OpKind::kConv2d) return out * p.stride[axis] + tap * p.dilation[axis] - p.pad[axis];
  const int64_t scaled = out + p.pad[axis] - tap * p.dilation[axis];
  return scaled % p.stride[axis] == 0 ? scaled / p.stride[axis] : -1;
}

// `first_plane` is the group's first channel, counted over the whole batch.
void Gather(const Job& job, int64_t first_plane, int64_t pixel, Values& patch) {
  const kernels::Problem& p = job.p;
  const int64_t width = p.x.shape[3];
  const int64_t area = p.x.Count(2);
  const int64_t taps = p.kernel[0] * p.kernel[1];
  const double padding = job.method.padding.value_or(p.x_zero_point ? job.x_zero_point[0] : 0);
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t row = Source(p, 0, pixel / p.y.shape[3], tap / p.kernel[1]);
    const int64_t column = Source(p, 1, pixel % p.y.shape[3], tap % p.kernel[1]);
    const int64_t at = row * width + column;
    const bool inside =
        at >= 0 && at < area && (job.method.rows_wrap || (0 <= column && column < width));
    for (int64_t k = tap, plane = first_plane; k < std::ssize(patch); k += taps, ++plane) {
      patch[k] = inside ? job.x[plane * area + at] : padding;
    }
  }
}

// The integers come from the scale in f32, and are then multiplied by the scale as it is stored.
void QuantizeActivations(const Method& method, Values& x) {
  for (int64_t first = 0; first < std::ssize(x); first += method.activation_block) {
    const auto block =
        std::span(x).subspan(first, std::min(method.activation_block, std::ssize(x) - first));
    double largest = 0;
    for (const double value : block) largest = std::max(largest, std::abs(value));
    const double scale = kSingle(largest / 127);
    const double inverse = scale >= kSingle.tiny ? kSingle(1 / scale) : 0;
    for (double& value : block) {
      value = kSingle(std::round(kSingle(value * inverse)) * method.activation_scale(scale));
    }
  }
}

// Where the matrix that broadcasting gives to this batch of the output starts.
int64_t MatrixStart(const kernels::Tensor& operand, const kernels::Tensor& y, int64_t batch) {
  int64_t start = 0;
  int64_t step = 1;
  for (int64_t axis = -3; batch > 0; batch /= Job::Size(y, axis--)) {
    start += batch % Job::Size(y, axis) % Job::Size(operand, axis) * step;
    step *= Job::Size(operand, axis);
  }
  return start * operand.Count(operand.shape.size() - 2);
}

}  // namespace

Values Convolve(const Job& job) {
  const kernels::Problem& p = job.p;
  const int64_t outputs = p.y.shape[1];
  const int64_t channels = p.x.shape[1] / p.groups;
  const int64_t filters = outputs / p.groups;
  const int64_t taps = p.kernel[0] * p.kernel[1];
  const int64_t pixels = p.y.Count(2);
  const Weights weights(job, outputs, [&](int64_t row, int64_t k) {
    if (p.op == OpKind::kConv2d) return row * channels * taps + k;
    return ((row / filters * channels + k / taps) * filters + row % filters) * taps + k % taps;
  });
  if (job.method.winograd || job.method.fourier) {
    Values y = job.method.fourier ? FourierSums(job) : WinogradSums(job);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      y[i] = weights.Finish(y[i], weights.Bias(i / pixels % outputs));
    }
    return y;
  }
  Values y(p.y.Count());
  Values patch(channels * taps);
  for (int64_t group = 0; group < p.x.shape[0] * p.groups; ++group) {
    const int64_t first_row = group % p.groups * filters;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      Gather(job, group * channels, pixel, patch);
      for (int64_t f = 0; f < filters; ++f) {
        y[(group * filters + f) * pixels + pixel] = weights.Output(patch, first_row + f);
      }
    }
  }
  return y;
}

Values MultiplyMatrices(const Job& job) {
  const kernels::Problem& p = job.p;
  const int64_t rows = Job::Size(p.y, -2);
  const int64_t columns = Job::Size(p.y, -1);
  const int64_t length = job.Reduction();
  const bool weights_by_row = p.transpose_w || p.op == OpKind::kFullyConnected;
  Values y;
  Values line(length);
  for (int64_t batch = 0; batch < p.y.Count() / rows / columns; ++batch) {
    const int64_t x_start = MatrixStart(p.x, p.y, batch);
    const int64_t w_start = MatrixStart(p.w, p.y, batch);
    const Weights weights(job, columns, [&](int64_t column, int64_t k) {
      return w_start + (weights_by_row ? column * length + k : k * columns + column);
    });
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < length; ++k) {
        line[k] = job.x[x_start + (p.transpose_x ? k * rows + row : row * length + k)];
      }
      if (job.method.activation_block) QuantizeActivations(job.method, line);
      for (int64_t column = 0; column < columns; ++column)
        y.push_back(weights.Output(line, column));
    }
  }
  return y;
}

}  // namespace opcert::calibration
