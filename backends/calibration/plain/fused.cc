#include <cmath>
#include <numbers>

#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

// A value that separate kernels would pass on through memory.
double Passed(const Job& job, double value) {
  return job.method.unfused ? Narrow(job, value) : value;
}

// Twice the standard normal distribution function.
double Gate(const Method& method, double h) {
  const Format& round = method.round;
  if (method.gelu == Gelu::kTanh) {
    const double cubic = round(h + round(0.044715 * h * h * h));
    return round(1 + round(std::tanh(round(std::sqrt(2 / std::numbers::pi) * cubic))));
  }
  const double x = method.Divide(h, round(std::numbers::sqrt2));
  return round(method.gelu == Gelu::kErfc ? std::erfc(-x) : 1 + round(std::erf(x)));
}

}  // namespace

Values AddAndNormalize(const Job& job) {
  const Format& round = job.method.round;
  Job norm = job;
  norm.p.op = OpKind::kRmsNorm;
  norm.p.axis = std::ssize(job.p.x.shape) - 1;
  for (size_t i = 0; i < job.x.size(); ++i) {
    norm.x[i] = Passed(job, round(job.x[i] + job.residual[i]));
  }
  if (job.method.unfused) norm.gamma.clear();
  Values y = Normalize(norm);
  for (size_t i = 0; job.method.unfused && i < y.size(); ++i) {
    y[i] = round(Passed(job, y[i]) * job.gamma[i % job.gamma.size()]);
  }
  y.insert(y.end(), norm.x.begin(), norm.x.end());
  return y;
}

Values BiasAndGelu(const Job& job) {
  const Format& round = job.method.round;
  Values y(job.x.size());
  for (size_t i = 0; i < y.size(); ++i) {
    const double h = Passed(job, round(job.x[i] + job.bias[i % job.bias.size()]));
    y[i] = round(round(h / 2) * Gate(job.method, h));
  }
  return y;
}

}  // namespace opcert::calibration
