#include <algorithm>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {

Values Convert(const Job& job) {
  const Method& method = job.method;
  const bool quantize = job.p.op == OpKind::kQuantize;
  const Values& scales = quantize ? job.y_scale : job.x_scale;
  const Values& zero_points = quantize ? job.y_zero_point : job.x_zero_point;
  const int64_t pixels = job.p.x.Count(2);
  Values y = job.x;
  for (size_t i = 0; i < y.size(); ++i) {
    const size_t channel = scales.size() > 1 ? i / pixels % scales.size() : 0;
    const double scale = scales[channel];
    const double zero = zero_points[channel];
    if (quantize) {
      y[i] = method.Requantize(method.Divide(y[i], scale), 1) + zero;
    } else if (method.folded) {
      y[i] = method.round(method.Term(y[i], scale) - method.round(zero * scale));
    } else {
      y[i] = method.round((y[i] - zero) * scale);
    }
  }
  return y;
}

Values ChooseQuantization(const Job& job) {
  const Method& method = job.method;
  const auto [least, most] =
      std::minmax_element(job.x.begin(), job.x.begin() + method.Kept(std::ssize(job.x)));
  // The range is widened to hold the value that padding stands for.
  const double zero = method.padding.value_or(0);
  const double low = std::min(*least, zero);
  const double high = std::max(*most, zero);
  const double lowest = job.p.y_zero_point.type == Type::kS8 ? -128 : 0;
  const double scale = method.Divide(method.round(high - low), 255);
  if (!(scale >= kSingle.tiny && std::isfinite(scale))) {
    return {method.guards_empty_rows ? 1 : scale, lowest};
  }
  const double steps = method.Requantize(method.Divide(-low, scale), 1);
  return {scale, lowest + std::clamp(steps, 0.0, 255.0)};
}

}  // namespace opcert::calibration
