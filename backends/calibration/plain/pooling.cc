#include <numeric>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

// Collects the real elements of a window, and returns how many positions its average counts.
int64_t Collect(const Job& job, int64_t plane, int64_t out_row, int64_t out_column,
                Values& window) {
  const kernels::Problem& p = job.p;
  const int64_t height = p.x.shape[2];
  const int64_t width = p.x.shape[3];
  int64_t counted = 0;
  window.clear();
  for (int64_t i = 0; i < p.kernel[0]; ++i) {
    const int64_t row = out_row * p.stride[0] + i * p.dilation[0] - p.pad[0];
    for (int64_t j = 0; j < p.kernel[1]; ++j) {
      const int64_t column = out_column * p.stride[1] + j * p.dilation[1] - p.pad[1];
      const bool real = row >= 0 && row < height && column >= 0 && column < width;
      const bool declared = row < height + p.pad[2] && column < width + p.pad[3];
      if (real) window.push_back(job.x[(plane * height + row) * width + column]);
      if (!real && job.method.padding) window.push_back(*job.method.padding);
      counted += real || (p.count_pad && (declared || job.method.counts_overhang));
    }
  }
  window.resize(job.method.Kept(std::ssize(window)));
  return counted;
}

double Maximum(const Method& method, const Values& window) {
  double maximum = method.first_maximum;
  const int64_t taps = std::ssize(window);
  const int64_t keeping_nan = method.maximum_drops_nan ? 0 : taps - taps % method.nan_block;
  for (int64_t i = 0; i < taps; ++i) {
    if (window[i] > maximum || (std::isnan(window[i]) && i < keeping_nan)) maximum = window[i];
  }
  return maximum;
}

double Average(const Job& job, Values& window, double divisor) {
  const Method& method = job.method;
  if (!job.x_zero_point.empty()) {
    const double zero = job.x_zero_point[0];
    const double sum =
        std::accumulate(window.begin(), window.end(), -zero * static_cast<double>(window.size()));
    return method.Requantize(sum, 1 / divisor) + zero;
  }
  const double share = method.Reciprocal(divisor);
  if (method.averaging == Averaging::kDivide)
    return method.round(method.between(method.Sum(window)) / divisor);
  if (method.averaging == Averaging::kReciprocal) return method.round(method.Sum(window) * share);
  for (double& value : window) value = method.Term(value, share);
  return method.Sum(window);
}

}  // namespace

Values Pool(const Job& job) {
  const kernels::Problem& p = job.p;
  Values y;
  Values window;
  for (int64_t plane = 0; plane < p.y.Count(0, 2); ++plane) {
    for (int64_t row = 0; row < p.y.shape[2]; ++row) {
      for (int64_t column = 0; column < p.y.shape[3]; ++column) {
        const auto counted = static_cast<double>(Collect(job, plane, row, column, window));
        y.push_back(p.op == OpKind::kMaxPool2d ? Maximum(job.method, window)
                                               : Average(job, window, counted));
      }
    }
  }
  return y;
}

}  // namespace opcert::calibration
