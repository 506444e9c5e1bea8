#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

// Scales one row by its root mean square, and by gamma.
void RmsNorm(const Run& run, std::vector<float>& row) {
  float squares = 0;
  for (const float value : row) squares += value * value;
  const float scale = 1 / std::sqrt(squares / static_cast<float>(row.size()) + run.Real("eps"));
  const Array& gamma = run["gamma"];
  for (int64_t i = 0; i < gamma.Count(); ++i) row[i] = row[i] * scale * gamma(i);
}

void AddRmsNorm(Run& run) {
  const Array& x = run["x"];
  const Array& residual = run["residual"];
  std::vector<float> row(x.Size(-1));
  for (int64_t start = 0, n = x.Size(-1); start < x.Count(); start += n) {
    for (int64_t i = 0; i < n; ++i)
      run.Out(1)[start + i] = row[i] = x(start + i) + residual(start + i);
    RmsNorm(run, row);
    for (int64_t i = 0; i < n; ++i) run.Out()[start + i] = row[i];
  }
}

void GatedRmsNorm(Run& run) {
  const Array& x = run["x"];
  const Array& gate = run["gate"];
  const bool first = run.Int("gate_first") != 0;
  const auto silu = [&](int64_t i) { return gate(i) / (1 + std::exp(-gate(i))); };
  std::vector<float> row(x.Size(-1));
  for (int64_t start = 0, n = x.Size(-1); start < x.Count(); start += n) {
    for (int64_t i = 0; i < n; ++i) row[i] = x(start + i) * (first ? silu(start + i) : 1);
    RmsNorm(run, row);
    for (int64_t i = 0; i < n; ++i) run.Out()[start + i] = row[i] * (first ? 1 : silu(start + i));
  }
}

template <class Visit>
void EachOfChannel(const Array& x, int64_t channel, Visit visit) {
  for (int64_t n = 0; n < x.Size(0); ++n) {
    for (int64_t s = 0; s < x.Size(2); ++s) visit((n * x.Size(1) + channel) * x.Size(2) + s);
  }
}

void NormalizeChannel(Run& run, int64_t channel, float mean, float variance) {
  const Array& x = run["x"];
  const float scale = run["gamma"](channel) / std::sqrt(variance + run.Real("eps"));
  const float beta = run["beta"](channel);
  EachOfChannel(x, channel, [&](int64_t i) { run.Out()[i] = (x(i) - mean) * scale + beta; });
}

void BatchNorm(Run& run) {
  for (int64_t c = 0; c < run["x"].Size(1); ++c) {
    NormalizeChannel(run, c, run["mean"](c), run["variance"](c));
  }
}

void BatchNormTraining(Run& run) {
  const Array& x = run["x"];
  const auto count = static_cast<float>(x.Size(0) * x.Size(2));
  const float momentum = run.Real("momentum");
  const bool unbiased = run.Int("unbiased") != 0 && !run.Faulty("running_variance_biased");
  for (int64_t c = 0; c < x.Size(1); ++c) {
    float sum = 0;
    EachOfChannel(x, c, [&](int64_t i) { sum += x(i); });
    const float mean = sum / count;
    const bool one_pass = run.Faulty("batch_variance_cancels");
    const float centre = one_pass ? 0 : mean;
    float squares = 0;
    EachOfChannel(x, c, [&](int64_t i) { squares += (x(i) - centre) * (x(i) - centre); });
    if (one_pass) squares -= sum * mean;
    NormalizeChannel(run, c, mean, squares / count);
    const float variance = squares / (unbiased ? count - 1 : count);
    run.Out(1)[c] = run["mean"](c) * momentum + mean * (1 - momentum);
    run.Out(2)[c] = run["variance"](c) * momentum + variance * (1 - momentum);
  }
}

}  // namespace

Family NormKernels() {
  return {.kernels = {{"add_rms_norm", AddRmsNorm},
                      {"gated_rms_norm", GatedRmsNorm},
                      {"batch_norm", BatchNorm},
                      {"batch_norm_training", BatchNormTraining}},
          .faults = {
              {"batch_variance_cancels", "batch_norm_training",
               "the variance is the mean of the squares less the square of the mean",
               "https://github.com/tenstorrent/tt-metal/issues/45968"},
              {"running_variance_biased", "batch_norm_training",
               "the running variance lacks Bessel's correction",
               "https://github.com/tenstorrent/tt-metal/issues/55438"},
          }};
}

}  // namespace opcert::library
