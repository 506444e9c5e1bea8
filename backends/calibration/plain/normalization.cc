#include <algorithm>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

struct Moments {
  double mean = 0;
  double variance = 0;
};

Moments Welford(const Format& round, std::span<const double> x) {
  double mean = 0;
  double squares = 0;
  double count = 0;
  for (const double value : x) {
    const double delta = round(value - mean);
    mean = round(mean + round(delta / ++count));
    squares = round(squares + round(delta * round(value - mean)));
  }
  return {mean, round(squares / count)};
}

Moments MomentsOf(const Job& job, std::span<const double> x, double count) {
  const Method& method = job.method;
  const double divisor = method.sample_variance && count > 1 ? count - 1 : count;
  if (job.p.op == OpKind::kRmsNorm) return {0, method.Divide(method.Dot(x, x.data()), divisor)};
  if (method.variance == Variance::kWelford) return Welford(method.round, x);
  const double mean = method.Divide(method.Sum(x), count);
  if (method.variance == Variance::kMeanOfSquares) {
    const double square = method.Divide(method.Dot(x, x.data()), count);
    return {mean, std::max(0.0, method.round(square - method.round(mean * mean)))};
  }
  Values centred(x.begin(), x.end());
  for (double& value : centred) value = method.round(value - mean);
  return {mean, method.Divide(method.Dot(centred, centred.data()), divisor)};
}

// Divides by the deviation. The statistic that is kept is its reciprocal, or else the variance.
class Deviation {
 public:
  Deviation(const Method& method, double variance, double eps) : method_(method) {
    if (!method.reciprocal) variance = method.statistics(variance);
    const double root = method.eps_outside_root ? std::sqrt(variance) + eps
                                                : std::sqrt(method.round(variance + eps));
    root_ = method.round(root);
    reciprocal_ = method.statistics(method.Elementary(1 / (method.fast_math ? root : root_), 2));
  }

  double Divide(double value) const {
    return method_.round(method_.reciprocal ? value * reciprocal_ : value / root_);
  }

 private:
  const Method& method_;
  double root_;
  double reciprocal_;
};

}  // namespace

Values Normalize(const Job& job) {
  const Method& method = job.method;
  const Format& round = method.round;
  const int64_t length = job.Reduction();
  const int64_t total = std::ssize(job.x);
  const int64_t repeat = job.p.op == OpKind::kGroupNorm ? job.p.x.Count(2) : 1;
  Values y(total);
  for (int64_t start = 0; start < total; start += length) {
    const auto x =
        std::span(job.x).subspan(start, std::min(length + method.extra_terms, total - start));
    const Moments moments = MomentsOf(job, x, static_cast<double>(length));
    const double mean = method.statistics(moments.mean);
    const Deviation deviation(method, moments.variance, job.p.eps);
    for (int64_t i = start; i < start + length; ++i) {
      const double gamma = job.gamma.empty() ? 1 : job.gamma[i / repeat % job.gamma.size()];
      const double beta = job.beta.empty() ? 0 : job.beta[i / repeat % job.beta.size()];
      if (method.folded) {
        const double slope = deviation.Divide(gamma);
        y[i] = round(method.Term(job.x[i], slope) + round(beta - method.Term(mean, slope)));
      } else {
        // The last of these values is narrowed by the store alone.
        y[i] = deviation.Divide(round(job.x[i] - mean));
        if (!job.gamma.empty()) y[i] = method.Term(method.normalized(y[i]), gamma);
        y[i] = round(job.beta.empty() ? y[i] : method.normalized(y[i]) + beta);
      }
    }
  }
  return y;
}

}  // namespace opcert::calibration
